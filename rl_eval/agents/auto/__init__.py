def with_found_wiring(agent, truth):
    return agent
