// The script that runs a JSON plan. `tasks` is defined above it, with every task after those that it needs.
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const filled = (text) => text.replace(/\{\{args\.(\w+)\}\}/g, (_, name) => asText(args[name]));
const ends = new Map();

async function perform({ id, needs, phase: name, stopOn, optional, ...task }) {
  const earlier = await parallel(needs.map((each) => ends.get(each)));
  const { agent: prompt, check: command, ask: question, merge: worktrees, ...options } = task;
  if (name) phase(name);
  if (prompt !== undefined) {
    const results = needs.map((each, at) => `<result of="${each}">\n${asText(earlier[at])}\n</result>`);
    return agent([filled(prompt), ...results].join("\n\n"), { label: id, ...options });
  }
  if (command !== undefined) return check(command, { label: id, required: !optional, ...options });
  if (question === undefined) {
    const result = await merge(worktrees === true ? undefined : worktrees, options);
    const conflicts = result.conflicts.map((each) => `${each.worktree} (${each.files.join(", ")})`).join(", ");
    if (conflicts && !optional) throw new Error(`The task ${id} met conflicts in ${conflicts}.`);
    return result;
  }
  const answer = await ask(filled(question), { detail: earlier.map(asText).join("\n\n"), ...options });
  if (stopOn?.includes(answer)) throw new Error(`The task ${id} was answered with "${answer}", which ends the plan.`);
  return answer;
}

for (const task of tasks) ends.set(task.id, perform(task));
const results = await parallel(ends.values());
return Object.fromEntries(tasks.map((task, at) => [task.id, results[at]]));
