MODEL = "demo/scripted"
PROMPT = "Fix the failing test."
FOLDER_PREFIX = "mendcode-demo-"
