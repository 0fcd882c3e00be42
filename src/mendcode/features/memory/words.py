"""How /memory and `mendcode memory` describe what there is."""

from mendcode.features.memory.contract import Listing, Memory
from mendcode.system.areas import PERSONAL

SWITCHES = {"on": True, "off": False}
_PROPOSALS = {"save": "add", "update": "update", "forget": "delete", "archive": "archive"}
_SOURCES = {"user": "you", "agent": "the agent", "dream": "Dream"}


def everywhere(area: str) -> str:
    return "All projects" if area == PERSONAL else f"All projects of {area}"


def grouped(listing: Listing) -> dict[str, list[Memory]]:
    """What waits for the user comes first."""
    user = everywhere(listing["area"])
    titles = {"proposed": "Proposed", "project": "This project", "user": user, "archived": "Archived"}
    groups: dict[str, list[Memory]] = {title: [] for title in titles.values()}
    for memory in listing["memories"]:
        groups[titles[memory["scope"] if memory["state"] == "saved" else memory["state"]]].append(memory)
    return {title: memories for title, memories in groups.items() if memories}


def proposal(memory: Memory) -> str:
    return f"{_PROPOSALS[memory['action']]} · {memory['scope']}"


def note(memory: Memory, listing: Listing) -> str:
    if memory["state"] == "proposed":
        return proposal(memory)
    return memory["scope"] if memory["state"] == "archived" else "not sent" * (memory["id"] in listing["leftOut"])


def origin(memory: Memory) -> str:
    return f"{'Proposed' if memory['state'] == 'proposed' else 'Saved'} by {_SOURCES[memory['source']]}"


def particulars(memory: Memory) -> list[str]:
    was = [f"Now: {memory['was']}"] if memory.get("action") == "update" else []
    return was + ([f"Why: {memory['reason']}"] if "reason" in memory else [])


def standing(listing: Listing) -> str:
    if not listing["isOn"]:
        return "Memory is off: the model neither gets nor saves any."
    asks = "asks before it saves" if listing["needsApproval"] else "saves without asking"
    left_out = f" Not sent, as `memoryTokens` has no room: {len(listing['leftOut'])}." * bool(listing["leftOut"])
    return f"Memory is on, and the agent {asks}.{left_out}"
