"""The built-in view of each slot. They use only the public API, as a user's view would."""

from mendcode.api.ui.slots import View
from mendcode.views import bars, choices, chrome, compaction, messages, pages, prompt, tools

BUILT_IN: dict[str, View] = {
    "message.user": messages.user,
    "message.assistant": messages.assistant,
    "message.reasoning": messages.reasoning,
    "tool.card": tools.card,
    "tool.row": tools.row,
    "turn.status": messages.turn_status,
    "compaction.card": compaction.card,
    "approval": prompt.approval,
    "question": prompt.question,
    "prompt.frame": prompt.frame,
    "bar": bars.bar,
    "topbar": chrome.top_bar,
    "footer": chrome.footer,
    "notice": bars.notice,
    "home": pages.home,
    "sessions.sidebar": chrome.sidebar,
    "panel.widget": chrome.panel_card,
    "slash.menu": choices.slash_menu,
    "page": pages.page,
    "page.status": pages.status,
    "overlay": choices.overlay,
    "file.viewer": pages.file,
}
