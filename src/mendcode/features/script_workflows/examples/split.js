// mendcode workflow run split "task=add type annotations to every module" "test=mypy ."
export const meta = {
  name: "split",
  description: "Split a large task into parts, do them side by side in worktrees, and merge and test the whole.",
  phases: ["Plan", "Build", "Merge"],
  args: {
    task: "what to do",
    test: { description: "a command that the merged work must pass", default: "" },
  },
  budget: { agents: 20 },
};

const part = {
  type: "object",
  properties: { title: { type: "string" }, instructions: { type: "string" } },
  required: ["title", "instructions"],
};

phase("Plan");
const parts = await agent(
  `Plan this task as up to 6 parts that touch different files, each with instructions that stand alone: ${args.task}`,
  { label: "plan", schema: { type: "array", items: part, minItems: 1, maxItems: 6 } },
);
const detail = parts.map((each, at) => `${at + 1}. ${each.title}: ${each.instructions}`).join("\n");
if ((await ask("Build these parts?", { detail, options: ["yes", "no"] })) === "no") return "Nothing was built.";

phase("Build");
const prompt = (each) => `This is one part of the task "${args.task}". Do only this part.\n\n${each.instructions}`;
const worktrees = parts.map((_, at) => `part-${at + 1}`);
await parallel(parts.map((each, at) => agent(prompt(each), { label: each.title, worktree: worktrees[at] })));

phase("Merge");
const { conflicts } = await merge(worktrees);
// A part that conflicts is done again, on top of the others.
for (const each of conflicts.map((conflict) => parts[worktrees.indexOf(conflict.worktree)])) {
  await agent(prompt(each), { label: `${each.title}, again`, worktree: "integration" });
}
if (args.test) {
  const result = await check(String(args.test), { worktree: "integration" });
  if (result.state === "failed") {
    await agent(`\`${args.test}\` fails now that the parts of "${args.task}" are merged. Mend that.\n\n${result.output}`, {
      label: "mend",
      worktree: "integration",
    });
  }
  if (!result.ok) await check(String(args.test), { worktree: "integration", required: true });
}
const { applied, branch, files } = await merge([], { apply: true });
return { parts: parts.map((each) => each.title), files, applied, branch };
