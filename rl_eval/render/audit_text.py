"""An audit as plain text."""

from c4oracle.rl_eval.auditing.audit import Audit
from c4oracle.rl_eval.auditing.quality import GOOD_SHARE
from c4oracle.rl_eval.core.results import as_text
from c4oracle.rl_eval.render.formatting import figure, interval
from c4oracle.rl_eval.render.grade_text import bullets
from c4oracle.solver.common.text import counted, printable, text_table

AUDIT_METRICS = {GOOD_SHARE: "on good moves", "value_accuracy": "right result", "value_mse": "value MSE"}


def audit_title(audit: Audit) -> str:
    rows = f"{counted(audit.rows, 'row')}, " if audit.rows else ""
    return printable(f"Audit of {audit.name} ({rows}{audit.board})")


def audit_findings(audit: Audit) -> list[str]:
    """All but the diagnoses."""
    return [
        *([] if audit.diagnoses else ["No fault was found."]),
        *audit.findings,
        *(f"Not judged: {text}." for text in audit.unchecked),
    ]


def iteration_rows(audit: Audit) -> list[list[str]]:
    shown = [name for name in AUDIT_METRICS if any(name in each.metrics for each in audit.iterations)]
    rows = [["", "rows", *(heading for name in shown for heading in (AUDIT_METRICS[name], "95% interval"))]]
    for each in audit.iterations:
        cells = [form(name, each.metrics.get(name)) for name in shown for form in (figure, interval)]
        rows.append([printable(each.name), f"{each.rows:,}", *cells])
    return rows


@as_text.register
def audit_text(audit: Audit) -> str:
    lines = [audit_title(audit), ""]
    for diagnosis in audit.diagnoses:
        text, *board = diagnosis.text.split("\n")
        lines += [*bullets("!", [text]), *(f"    {printable(row)}" for row in board)]
    lines += bullets("-", audit_findings(audit))
    if len(audit.iterations) > 1:
        lines += ["", *text_table(iteration_rows(audit)), ""]
    return "\n".join([*lines, *bullets("Note:", audit.notes)])
