// An approval or a question, with the answers that this login may give.

import { badge, button, sentence } from "../components.js";
import { toast } from "../dialogs.js";
import { h, uniqueId } from "../dom.js";
import { highlight } from "../highlight.js";
import { icon } from "../icons.js";
import { renderMarkdown } from "../markdown.js";
import { sessionAddress } from "../routes.js";
import { drawDiff, readDiff } from "./diff.js";
import { reveal } from "./exact.js";

// A click that was meant for whatever stood there a moment ago must not allow anything.
const ARMING_MS = 400;
const FEW_LINES = 3;

export function requestCard(event, session, access, onanswered) {
  const problem = h("p.problem", { role: "alert" });
  const controls = h("fieldset.answers", { disabled: true });
  const answer = async (given) => {
    controls.disabled = true;
    problem.textContent = "";
    onanswered();
    try {
      await session.change("request.answer", { request: event.request, ...given });
    } catch (error) {
      if (error.kind === "not_found") toast("That was already answered, or its turn has ended.", "warning");
      else problem.textContent = error.message;
      controls.disabled = false;
    }
  };
  const isApproval = event.kind === "approval";
  if (access !== "read-only")
    controls.append(...(isApproval ? approvalAnswers : questionAnswers)(event, access, answer));
  else controls.append(h("p.hint", "This login is read-only, so it cannot answer."));
  setTimeout(() => (controls.disabled = false), ARMING_MS);

  const heading = reveal(h("h2", { id: uniqueId() }, isApproval ? `Allow ${event.name}?` : "A question for you"));
  const { from } = event;
  const asker =
    from && h("a.asker", { href: sessionAddress(from.session) }, h("span.clip", `From ${from.role}: ${from.title}`));
  const more = badge("", "accent");
  const card = h(
    "section.entry.request",
    { "aria-labelledby": heading.id },
    h("header", icon(isApproval ? "shield" : "question"), heading, more),
    asker,
    isApproval ? approvalBody(event, session.info.cwd) : questionBody(event),
    problem,
    controls,
  );
  const update = (waiting) => Object.assign(more, { hidden: waiting < 2, textContent: `1 of ${waiting}` });
  return Object.assign(card, { update });
}

function questionBody(event) {
  return [event.detail && renderMarkdown(event.detail), h("p.question", { dir: "auto" }, event.text)];
}

function approvalBody(event, cwd) {
  const { command, directory, url, service, reads, writes } = event.effects;
  const near = (path) => (path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path);
  const [, server, ...tool] = service?.split("__") ?? [];
  const targets = [url, ...(writes.length ? writes : reads).map(near), service && `${tool.join("__")} on ${server}`];
  const changes = event.preview && readDiff(event.preview);
  const isClipped = changes && changes.some((line) => line.kind === "clip");
  const parts = [
    directory && reveal(h("p.exact.toned.yellow", `in ${near(directory)}`)),
    command != null && reveal(h("pre.exact.command", highlight(command, "bash"))),
    ...targets.filter(Boolean).map((target) => reveal(h("p.exact.target", target))),
    event.detail && reveal(h("pre.exact.arguments", service ? highlight(event.detail, "json") : event.detail)),
    isClipped && h("p.toned.yellow", "The change is too long to show whole: its middle is left out."),
    changes && drawDiff(changes),
  ].filter(Boolean);
  const only = event.effects.target ? "" : "only ";
  const extent = `Allowing for the turn or the session covers ${only}${granted(event.effects)}.`;
  const words = sentence(`It asks because ${event.reason}. ${extent}`);
  const lines = command?.split("\n").length;
  // Its start may be above the screen, behind blank lines.
  const reason = reveal(
    h("p.hint", lines > FEW_LINES && h("strong.toned.yellow", `The command has ${lines} lines. `), words),
  );
  return [parts.length ? parts : reveal(h("pre.exact.arguments", event.text)), reason];
}

/** A grant covers the tool with these effects, whatever else its arguments say. */
function granted({ command, reads, writes, url, target }) {
  if (command != null) return "this command";
  if (target) return target.grant;
  const [noun, count] = writes.length ? ["file", writes.length] : ["path", reads.length];
  if (count) return count === 1 ? `this ${noun}` : `these ${noun}s`;
  return url ? "this address" : "this tool";
}

function approvalAnswers(event, access, answer) {
  const lasting = (span) =>
    button(`Allow for the ${span}`, () => answer({ choice: span }), {
      title: `Allow ${granted(event.effects)} for the ${span}`,
    });
  const rules = access === "admin" && event.offers?.length > 0 && reveal(h("code.exact", event.offers.join(", ")));
  const reason = h("input", {
    "aria-label": "Reason for denying",
    placeholder: "Why not? (optional)",
    autocomplete: "off",
  });
  const deny = () => answer({ choice: "deny", ...(reason.value.trim() && { text: reason.value.trim() }) });
  return [
    h(
      "div.actions.allowances",
      button("Allow once", () => answer({ choice: "once" }), { kind: "primary" }),
      lasting("turn"),
      lasting("session"),
      rules && button(h("span", "Always allow ", rules, " in this project"), () => answer({ choice: "always" })),
    ),
    lineForm(deny, reason, button("Deny", null, { kind: "danger", type: "submit" })),
  ];
}

function questionAnswers(event, access, answer) {
  const skip = button("Skip", () => answer({ choice: "deny" }), { kind: "quiet" });
  if (event.settings && access !== "admin")
    return [h("p.hint", "This would change settings, which this login may not do."), skip];
  const options = event.options.filter((text) => access === "admin" || event.modes?.[text] !== "full");
  const own = h("input", {
    "aria-label": "Your answer",
    placeholder: "Write an answer",
    autocomplete: "off",
    required: true,
  });
  const send = () => own.value.trim() && answer({ text: own.value.trim() });
  return [
    h(
      "div.options",
      options.map((text) => button(text, () => answer({ text }))),
    ),
    lineForm(send, own, button("Answer", null, { type: "submit" }), skip),
  ];
}

function lineForm(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form.line-form", { onsubmit }, children);
}
