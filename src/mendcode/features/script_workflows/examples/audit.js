// mendcode workflow run audit "concern=errors that are silently swallowed" path=src
export const meta = {
  name: "audit",
  description: "Search the code for one kind of defect, and have a second agent try to refute each finding.",
  phases: ["Survey", "Search"],
  args: {
    concern: "what to look for",
    path: { description: "the folder to search", default: "." },
  },
  budget: { agents: 60 },
};

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const text = { type: "string" };
const areasSchema = { type: "array", items: text, minItems: 1, maxItems: 8 };
const findingsSchema = { type: "array", items: object({ path: text, line: { type: "integer" }, problem: text }), maxItems: 6 };
const verdictSchema = object({ holds: { type: "boolean" }, reason: text });

phase("Survey");
const areas = await agent(
  `Split the source code under ${args.path} into at most 8 areas of similar size. Name each by its folders or files.`,
  { label: "survey", schema: areasSchema },
);

phase("Search");
const search = (area) =>
  agent(`Read ${area}, and report each place with this defect: ${args.concern}. An empty list is a fine answer.`, {
    label: `search ${area}`,
    schema: findingsSchema,
  });

async function refute(finding) {
  const place = `${finding.path}:${finding.line}`;
  const verdict = await agent(`Somebody claims of ${place}: ${finding.problem}\nRead the code and try to prove them wrong.`, {
    label: `refute ${place}`,
    schema: verdictSchema,
  });
  log(`${place}: ${verdict.holds ? "holds" : "refuted"}`);
  return verdict.holds ? [`${place}: ${finding.problem}`] : [];
}

// One area's findings are checked while the others are still being searched.
const confirmed = await pipeline(areas, search, (findings) => parallel(findings.map(refute)));
return confirmed.flat(2).join("\n") || "No finding held.";
