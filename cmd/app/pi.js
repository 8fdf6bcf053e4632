// Written by `git baton init --pi`, which replaces this file while this line stands.
//
// It gives Pi /run, /chain, /parallel, /run-chain, /continue, /redo and the
// subagent tool. Each is a call to `git-baton mcp`; here is only what shows them.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { matchesKey } from "@earendil-works/pi-tui";

const OURS = "git-baton";
const COMMANDS = {
	run: "Run one agent: /run scout map the login code",
	chain: 'Run agents in order: /chain scout "scan" -> planner -> worker',
	parallel: 'Run agents side by side: /parallel reviewer "security" -> reviewer "speed"',
	"run-chain": "Run a saved chain: /run-chain implement -- the task",
	continue: "Have more done on the last run: /continue also handle an empty name",
	redo: "Run the last run anew from a step: /redo planner keep the old API",
};

// argumentsOf returns the call that a typed command stands for.
function argumentsOf(name, words) {
	if (name !== "continue" && name !== "redo") return { expression: `/${name} ${words}` };
	const text = words.replace(/(^|\s)--bg\s*$/, "");
	const followUp = { action: name, async: text !== words };
	const [, step, message] = /^\s*(\S*)\s*(.*)$/s.exec(text);
	return name === "redo" ? { ...followUp, step, message } : { ...followUp, message: text };
}

// plain replaces what a terminal would obey in the words of agents and files.
const plain = (text) => text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "\ufffd");

// request starts a server for one request. Closing its input stops the run,
// which commits its work first; that also happens if Pi dies.
function request(method, params, { cwd, flags = [], signal, onProgress }) {
	return new Promise((resolve, reject) => {
		signal?.throwIfAborted();
		const server = spawn("git-baton", ["mcp", ...flags], { cwd });
		const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
		const end = () => server.stdin.end();
		let said = "";
		let response;
		signal?.addEventListener("abort", end);
		server.stdin.on("error", () => {}); // "close" says why
		server.stderr.on("data", (text) => (said += text));
		server.on("error", (error) => reject(new Error(`cannot start git-baton; is it on the PATH? (${error.message})`)));
		server.on("close", (code) => {
			signal?.removeEventListener("abort", end);
			if (signal?.aborted) reject(new Error("Stopped, with its work kept; `git baton resume` goes on."));
			else if (response?.result) resolve(response.result);
			else reject(new Error(response?.error?.message ?? (said.trim() || `git-baton ended with code ${code}`)));
		});
		createInterface({ input: server.stdout }).on("line", (line) => {
			const message = JSON.parse(line);
			if (message.method === "notifications/progress") onProgress?.(message.params.message);
			else if (message.id === 1 && message.result) {
				send({ method: "notifications/initialized" });
				send({ id: 2, method, params: { ...params, _meta: { progressToken: 2 } } });
			} else if (!message.method) {
				response = message;
				end();
			}
		});
		send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "pi", version: "1" } } });
	});
}

// call uses the tool with Pi's model and conversation. That is written out
// anew: Pi's own file may not exist, or may end on another branch. With
// usersOwn, the call is what the user typed or chose, and is recorded as theirs.
async function call(args, ctx, { signal, show, usersOwn, mayForce } = {}) {
	const folder = mkdtempSync(join(tmpdir(), "git-baton-"));
	try {
		const session = join(folder, "session.jsonl");
		const entries = [ctx.sessionManager.getHeader(), ...ctx.sessionManager.getBranch()];
		writeFileSync(session, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
		const flags = [`--session=${session}`];
		if (usersOwn) flags.push("--users-own");
		if (ctx.model) flags.push(`--default-model=${ctx.model.provider}/${ctx.model.id}`);
		if (mayForce) flags.push("--allow-force");
		const latest = new Map();
		const onProgress = (line) => show?.([...latest.set(line.split(": ")[0], line).values()].slice(-8));
		const result = await request("tools/call", { name: "subagent", arguments: args }, { cwd: ctx.cwd, flags, signal, onProgress });
		return { text: plain(result.content[0].text), isError: result.isError, ...result._meta?.["git-baton/details"] };
	} finally {
		rmSync(folder, { recursive: true, force: true });
	}
}

// clarified lets the user change the plan, and then runs it.
async function clarified(args, ctx, options) {
	let edits = args.edits ?? [];
	let result = await call(args, ctx, options);
	while (result.plan && ctx.hasUI) {
		const steps = result.plan.steps;
		const labels = steps.map((step) => `Change ${step.id}  ${step.model ?? ""}  ${JSON.stringify(step.task.slice(0, 60))}`);
		const choice = await ctx.ui.select(`Plan of ${result.plan.name}`, ["Run", "Run in the background", ...labels, "Cancel"], options);
		if (!choice || choice === "Cancel") return { text: "The user cancelled the plan; nothing was run." };
		if (choice.startsWith("Run")) return call({ ...args, edits, clarify: false, async: choice !== "Run" }, ctx, options);
		const step = steps[labels.indexOf(choice)];
		const field = await ctx.ui.select(`Change ${step.id}`, ["task", "model", "thinking", "output"], options);
		const value = field && (await ctx.ui.editor(`${field} of ${step.id}`, step[field] ?? ""));
		if (!value) continue;
		const changed = [...edits, { step: step.id, [field]: value.trim() }];
		const replanned = await call({ ...args, edits: changed }, ctx, options);
		if (replanned.isError) ctx.ui.notify(replanned.text, "error");
		else [edits, result] = [changed, replanned];
	}
	return result;
}

// forced asks the user before a call lands work that is not ready.
async function forced(result, args, ctx, options) {
	const id = result.needsForce;
	if (!id || !ctx.hasUI) return result;
	if (await ctx.ui.confirm("Land work that is not ready?", `The review of run ${id} found it not ready.`, options)) {
		return call({ ...args, id }, ctx, { ...options, mayForce: true });
	}
	return { text: "The user declined to land it, and nothing changed. Do not try again.", isError: true };
}

// decided has the user approve, edit or send back each step that waits for them.
async function decided(result, ctx, options) {
	while (result.approval && ctx.hasUI) {
		options.hide?.();
		const { step, handoff, text } = result.approval;
		const choices = ["Approve", ...(handoff ? [`Edit ${handoff}`] : []), "Send it back", "Decide later"];
		const choice = await ctx.ui.select(plain(`${text}\n\nApprove ${handoff ?? "the answer"} of ${step}?`), choices, options);
		if (!choice || choice === "Decide later") break;
		let args = { action: "resume" };
		if (choice === "Send it back") {
			const message = await ctx.ui.input(`A note for ${step}`, undefined, options);
			if (!message?.trim()) continue;
			args = { action: "continue", step, message };
		} else if (choice !== "Approve") {
			const edited = await ctx.ui.editor(plain(handoff), plain(text));
			if (!edited?.trim()) continue;
			args.with = { [handoff]: edited };
		}
		result = await call({ ...args, id: result.run.id }, ctx, { ...options, usersOwn: true });
	}
	return result;
}

export default function (pi) {
	let here; // the context of the session, for completion
	let closing = new AbortController();
	let offers;

	const post = (result, options) => pi.sendMessage({ customType: OURS, content: result.text, display: true }, options);
	const failure = (error) => ({ text: error.message, isError: true });

	// A run in the background reports back, unless Pi closes first.
	function follow(result, ctx, options) {
		if (result.run?.status !== "running" || !ctx.hasUI) return;
		const { signal } = closing;
		call({ action: "status", id: result.run.id, wait: true }, ctx, { signal })
			.catch(failure)
			.then((ended) => signal.aborted || post(ended, options));
	}

	async function command(name, words, ctx) {
		const stopping = new AbortController();
		const session = closing.signal;
		// Esc belongs to a dialog while one is open, so it counts only once a run shows.
		let deafen;
		const shown = {
			usersOwn: true,
			signal: AbortSignal.any([stopping.signal, session]),
			show(lines) {
				if (session.aborted) return;
				deafen ??= ctx.ui.onTerminalInput((key) => void (matchesKey(key, "escape") && stopping.abort()));
				ctx.ui.setWidget(OURS, [...lines, "Esc stops it and keeps its work"]);
			},
		};
		shown.hide = () => {
			deafen?.();
			deafen = undefined;
			if (!session.aborted) ctx.ui.setWidget(OURS, undefined);
		};
		const carryOn = (args) =>
			clarified(args, ctx, shown)
				.then((result) => decided(result, ctx, shown))
				.catch(failure)
				.finally(shown.hide);
		let result = await carryOn(argumentsOf(name, words));
		while (result.questions && ctx.hasUI) {
			const [{ step, text }] = result.questions;
			const message = await ctx.ui.input(`${step} asks: ${plain(text)}`);
			if (!message?.trim()) break;
			result = await carryOn({ action: "reply", id: result.run.id, step, message });
		}
		if (session.aborted) return; // there is no conversation left to tell
		if (result.isError && !result.run && ctx.hasUI) return ctx.ui.notify(result.text, "error");
		post(result);
		// Print mode shows only what a model said.
		if (ctx.mode === "print") console.error(result.text);
		follow(result, ctx);
	}

	// complete offers names where an agent or a chain may stand, outside quotes.
	async function complete(name, typed) {
		const place = name.startsWith("run") ? /^(\s*)([\w.-]*)$/ : /^(\s*|(?:[^"']|"[^"]*"|'[^']*')*(?:->|[|(])\s*)([\w.-]*)$/;
		const [, before, word] = place.exec(typed) ?? [];
		if (before === undefined || !here || !argumentsOf(name, "").expression) return null;
		if (!offers) {
			offers = request("tools/call", { name: "subagent", arguments: { action: "list" } }, { cwd: here.cwd }).catch(() => ({}));
			setTimeout(() => (offers = undefined), 5000).unref();
		}
		const known = (await offers)._meta?.["git-baton/details"]?.[name === "run-chain" ? "chains" : "agents"] ?? [];
		const items = known.filter((offer) => offer.name.startsWith(word));
		return items.length ? items.map(({ name, description }) => ({ value: before + name, label: name, description })) : null;
	}

	for (const [name, description] of Object.entries(COMMANDS)) {
		pi.registerCommand(name, {
			description,
			getArgumentCompletions: (typed) => complete(name, typed),
			handler: (words, ctx) => command(name, words, ctx),
		});
	}

	pi.on("session_shutdown", () => closing.abort());

	// Registered at load, a name that pi-subagents also has would be an error.
	let toolName;
	pi.on("session_start", async (_, ctx) => {
		here = ctx;
		closing = new AbortController();
		const [spec] = (await request("tools/list", {}, { cwd: ctx.cwd })).tools;
		toolName ??= pi.getAllTools().some((tool) => tool.name === spec.name) ? "baton" : spec.name;
		pi.registerTool({
			name: toolName,
			label: toolName,
			description: spec.description,
			parameters: spec.inputSchema,
			async execute(_id, args, signal, onUpdate, ctx) {
				const show = (lines) => onUpdate?.({ content: [{ type: "text", text: lines.join("\n") }], details: {} });
				let result = await clarified(args, ctx, { signal, show });
				result = await forced(result, args, ctx, { signal, show });
				result = await decided(result, ctx, { signal, show });
				if (result.isError) throw new Error(result.text);
				if (args.action !== "status") follow(result, ctx, { triggerTurn: true, deliverAs: "followUp" });
				return { content: [{ type: "text", text: result.text }], details: { run: result.run?.id } };
			},
		});
	});
}
