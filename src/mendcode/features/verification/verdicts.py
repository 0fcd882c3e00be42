"""From a claim that work is done to a verdict: first the checks, then the auditor."""

from collections.abc import Sequence

from mendcode.api.daemon import Context
from mendcode.features.verification import checks, prompts
from mendcode.features.verification.auditor import Auditor, UndecidedError
from mendcode.features.verification.contract import Check, Checked, Claim, Criterion, Outcome, Verdict
from mendcode.system.errors import UsageError
from mendcode.system.text import clip, counted, one_line

_OUTPUT_BYTES, _NAME_WIDTH = 6000, 80


async def verify(context: Context, claim: Claim) -> Verdict:
    _require_valid(claim)
    directory, ran = checks.directory_of(context, claim), list[Checked]()
    for command in claim["checks"]:
        asked = Check(session=context.session, command=command, directory=str(directory))
        ran.append(checked := await checks.check(context, asked))
        if checked["state"] == "refused":
            return _undecided("refused", f"The check {_name(checked)} was refused. {checked['output']}", ran)
    if failed := [each for each in ran if not each["ok"]]:
        more = f", and {len(failed) - 1} more did not pass" * (len(failed) > 1)
        summary = f"The check {_name(failed[0])} {_ending(failed[0])}{more}."
        return _verdict("rejected", summary, ran, feedback="\n\n".join(map(_failure, failed)))
    if not claim.get("isAudited", True):
        return _verdict("verified", f"{counted(len(ran), 'check')} passed.", ran)
    mask, auditor = context.mask, Auditor(context, claim, directory)
    criteria = [*map(mask, claim["criteria"] or [claim["objective"]])]
    try:
        found = await auditor.judge(
            prompts.case(mask(claim["objective"]), criteria, ran, mask(claim["report"])), criteria
        )
    except UndecidedError as error:
        summary = f"The auditor gave no verdict: {mask(str(error)).rstrip('.')}."
        return _undecided(error.cause, summary, ran, auditor.session)
    return _audited(ran, found, auditor.session)


def _require_valid(claim: Claim) -> None:
    if not all(text.strip() for text in (claim["objective"], *claim["criteria"])):
        raise UsageError("The objective and each criterion need some text.")
    if not claim.get("isAudited", True) and (claim["criteria"] or not claim["checks"]):
        raise UsageError("A claim that is not audited needs a check, and can have no criteria.")
    if unknown := claim.get("options", {}).keys() - {"engine", "model", "effort"}:
        raise UsageError(f"The auditor has no option {min(unknown)!r}. It takes engine, model and effort.")
    if unknown := claim.get("allowance", {}).keys() - {"tokens", "usd"}:
        raise UsageError(f"An allowance is in tokens and usd, not in {min(unknown)!r}.")
    for command in claim["checks"]:
        checks.require_command(command)


def _audited(ran: list[Checked], found: list[Criterion], auditor: str) -> Verdict:
    if not (unmet := [each for each in found if not each["isMet"]]):
        passed = f"{counted(len(ran), 'check')} passed, and the" if ran else "The"
        met = "the work done" if len(found) == 1 else f"all {len(found)} criteria met"
        return _verdict("verified", f"{passed} auditor found {met}.", ran, found, auditor)
    count = "the work unfinished" if len(found) == 1 else f"{len(unmet)} of {len(found)} criteria unmet"
    summary = f"The auditor found {count}: {one_line(unmet[0]['evidence'], 200)}"
    lines = [f"- {each['text']}\n  Finding: {each['evidence']}" for each in unmet]
    return _verdict("rejected", summary, ran, found, auditor, "\n".join(["An auditor found these unmet:", *lines]))


def _undecided(cause: str, summary: str, ran: list[Checked], auditor: str = "") -> Verdict:
    verdict = _verdict("undecided", summary, ran, auditor=auditor)
    return verdict | {"cause": cause} if cause else verdict


def _verdict(
    outcome: Outcome,
    summary: str,
    ran: list[Checked],
    found: Sequence[Criterion] = (),
    auditor: str = "",
    feedback: str = "",
) -> Verdict:
    return Verdict(outcome=outcome, summary=summary, feedback=feedback, checks=ran, criteria=[*found], auditor=auditor)


def _name(checked: Checked) -> str:
    return f"`{one_line(checked['command'], _NAME_WIDTH)}`"


def _ending(checked: Checked) -> str:
    if (status := checked["exitCode"]) is None:
        return "ran out of time"
    return f"failed with exit code {status}" if status > 0 else f"was killed by signal {-status}"


def _failure(checked: Checked) -> str:
    printed = f"It printed:\n{clip(checked['output'], _OUTPUT_BYTES)}" if checked["output"] else "It printed nothing."
    return f"The check `{checked['command']}` {_ending(checked)}. {printed}"
