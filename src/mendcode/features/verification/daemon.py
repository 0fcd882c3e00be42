from mendcode.api.daemon import Method, Registry
from mendcode.features.verification.checks import check, permission
from mendcode.features.verification.contract import Check, Claim, Command
from mendcode.features.verification.verdicts import verify


def register(registry: Registry) -> None:
    registry.method(Method("verification.permission", Command, permission))
    registry.method(Method("verification.check", Check, check, mutates=True))
    registry.method(Method("verification.run", Claim, verify, mutates=True))
