"""The prompts that come with mendcode. A custom command of the same name replaces one."""
