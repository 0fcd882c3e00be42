"""`mendcode trust`."""

from mendcode.api.client.trust import MEANING, STATES, brought
from mendcode.cli.invocation import Invocation


def trust(invocation: Invocation) -> int:
    action, caller = invocation.options.action, invocation.caller()
    if action == "revoke":
        status = invocation.call("trust.revoke", **caller)
        invocation.report(status, f"{status['project']} {STATES['untrusted']}.")
        return 0
    status = invocation.call("trust.status", **caller)
    invocation.warn(status["warnings"])
    details = brought(status)
    if action != "status" and not status["trusted"]:
        if not invocation.options.yes and not invocation.confirm(
            "\n".join([MEANING, *details, f"Trust {status['project']}?"])
        ):
            invocation.tell("It was not trusted.")
            return 1
        status = invocation.call("trust.grant", **caller, fingerprint=status["fingerprint"])
        details *= invocation.options.yes or not invocation.can_ask
    invocation.report(status, "\n".join([f"{status['project']} {STATES[status['state']]}.", *details]))
    for feature, text in status["offers"].items() if status["trusted"] else ():
        if invocation.can_ask and not (action or invocation.options.yes) and invocation.confirm(f"{text} Use them?"):
            invocation.save(["tierOverrides", feature], True)
        else:
            invocation.tell(f"{text} To use them: mendcode tier {feature} on")
    return 0
