// mendcode workflow run fix "command=npm test"
export const meta = {
  name: "fix",
  description: "Make a failing command pass by mending the code, without weakening any test or check.",
  phases: ["Reproduce", "Fix", "Apply"],
  args: {
    command: "the command that should pass",
    tries: { description: "how many agents may try", default: 3 },
  },
};

const command = String(args.command);
const worktree = "fix";

phase("Reproduce");
let result = await check(command);
if (result.ok) return "It passes already.";
if (result.state === "refused") throw new Error(result.output);

phase("Fix");
const reports = [];
while (!result.ok) {
  if (reports.length >= args.tries) throw new Error(`It still fails after ${args.tries} tries:\n${result.output}`);
  const earlier = reports.map((report) => `\n\nAn earlier try, whose changes you have, reported:\n${report}`).join("");
  reports.push(
    await agent(`\`${command}\` fails. Mend the cause, and weaken no test or check.\n\n${result.output}${earlier}`, {
      label: `try ${reports.length + 1}`,
      worktree,
    }),
  );
  result = await check(command, { worktree });
  log(`Try ${reports.length}: ${result.state}`);
}

phase("Apply");
const merged = await merge([worktree], { apply: true });
return `${reports.at(-1)}\n\nThe fix is ${merged.applied ? "in your checkout" : `on the branch ${merged.branch}`}.`;
