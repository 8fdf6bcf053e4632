// The Pi extension through which git-baton runs a step. It reports each event
// on file 4 and waits for the response on file 3; bridge.go is the other end.
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";

const OURS = "git-baton";
const STOPPED = { stopped: true, isError: true, text: "the step has ended" };

function connect() {
	const waiting = new Map();
	let lastId = 0;
	const input = new Socket({ fd: 3, readable: true, writable: false });
	// The pipe closes when git-baton dies, however it dies.
	const die = () => process.kill(0, "SIGKILL");
	input.on("close", die).unref();
	createInterface({ input }).on("line", (line) => {
		const response = JSON.parse(line);
		waiting.get(response.id)(response);
		waiting.delete(response.id);
		if (waiting.size === 0) input.unref();
	});
	let stopped = false;
	return {
		ask: (kind, fields) =>
			new Promise((resolve) => {
				if (stopped) return resolve(STOPPED);
				const id = ++lastId;
				waiting.set(id, resolve);
				input.ref();
				try {
					writeFileSync(4, `${JSON.stringify({ id, kind, ...fields })}\n`);
				} catch {
					// Nobody is listening: this process is about to be stopped.
				}
			}),
		stop() {
			stopped = true;
			for (const resolve of waiting.values()) resolve(STOPPED);
			input.unref();
		},
	};
}

// Pi's own limit on silence takes a keep-alive for progress. This one waits a
// little longer, so that Pi still retries a request that is wholly silent.
function watchForStalls(pi, idleMs, stalled) {
	let timer;
	pi.on("context", () => {
		clearTimeout(timer);
		timer = setTimeout(stalled, Math.min(idleMs * 1.1 + 2000, 2 ** 31 - 1)).unref();
	});
	pi.on("after_provider_response", () => void timer?.refresh());
	pi.on("message_update", ({ assistantMessageEvent: { delta } }) => {
		if (delta === undefined || /[^\s\p{C}]/u.test(delta)) timer?.refresh();
	});
	pi.on("message_end", ({ message }) => {
		if (message.role !== "assistant") return;
		clearTimeout(timer);
		timer = undefined;
	});
}

// Pi mends arguments that are cut short, and keeps the last of a repeated key.
// This returns a function that gives a reply the tool's arguments as they came.
function keepArguments(pi, tool) {
	let streamed = [];
	pi.on("message_start", () => void (streamed = []));
	pi.on("message_update", ({ assistantMessageEvent: { type, contentIndex, delta } }) => {
		if (type === "toolcall_delta") streamed[contentIndex] = (streamed[contentIndex] ?? "") + delta;
	});
	const restore = (block, i) => (block.name === tool ? { ...block, malformedArguments: streamed[i] } : block);
	return (message) => (message.role === "assistant" ? { ...message, content: message.content.map(restore) } : message);
}

// Pi's summary is a model's account of everything. git-baton adds what must stay
// whole, such as the task, and that takes its place in each later request.
function completeSummaries(pi, ask) {
	let summary;
	pi.on("session_before_compact", async () => ((await ask("compact")).stopped ? { cancel: true } : undefined));
	pi.on("session_compact", async ({ compactionEntry: { summary: text, firstKeptEntryId, usage } }, ctx) => {
		const branch = ctx.sessionManager.getBranch();
		const first = branch.findIndex(({ id }) => id === firstKeptEntryId);
		const isReply = ({ message }) => message?.role === "assistant" && !["error", "aborted"].includes(message.stopReason);
		const keptReplies = first < 0 ? 0 : branch.slice(first).filter(isReply).length;
		summary = (await ask("compacted", { text, keptReplies, usage })).text;
	});
	pi.on("context", ({ messages }) => {
		if (summary) return { messages: messages.map((m) => (m.role === "compactionSummary" ? { ...m, summary } : m)) };
	});
}

export default async function (pi) {
	const { ask, stop } = connect();
	const { dir, tools = [], wanted = [], wantsAll, excluded, provider, baseUrl, answerTool, idleMs } = await ask("job");
	if (baseUrl) pi.registerProvider(provider, { baseUrl });
	process.chdir(dir);
	process.env.PWD = dir;
	// An extension's subagent would evade the depth limit.
	const denied = (name) => name === "subagent" || new RegExp(excluded).test(name.toLowerCase().replace(/[^a-z0-9]+/g, "_"));
	const allowed = (name) =>
		tools.some((tool) => tool.name === name) || (!denied(name) && (wantsAll || wanted.includes(name.toLowerCase())));

	// Pi lets extensions shut down only once no handler is waiting.
	pi.on("session_start", (_, ctx) => {
		process.prependOnceListener("SIGTERM", () => {
			ctx.abort();
			stop();
		});
	});

	// Pi checks arguments against the schema with no chance to wait, so git-baton mends them when it gets the reply.
	const repairs = new Map();
	const repairKey = (name, args) => JSON.stringify([name, args]);
	const noteRepairs = (reply, repaired = []) => {
		repairs.clear();
		const calls = reply.content.filter(({ type }) => type === "toolCall");
		calls.forEach((call, i) => call.name !== answerTool && repairs.set(repairKey(call.name, call.arguments), repaired[i]));
	};

	// Registered at load, a name that another extension also has would be an error.
	pi.on("session_start", () => {
		for (const { name, description, parameters, concurrent } of tools) {
			pi.registerTool({
				name,
				label: name,
				description,
				parameters,
				executionMode: concurrent ? "parallel" : "sequential",
				prepareArguments: (args) => repairs.get(repairKey(name, args)) ?? args,
				async execute(id, args) {
					const { content, text, isError } = await ask("execute", { call: { id, name, arguments: args } });
					if (isError) throw new Error(text ?? content[0].text);
					return { content, details: {} };
				},
			});
		}
	});

	// Pi's own tools are never among these: they would bypass the sandbox.
	const offered = () =>
		pi
			.getAllTools()
			.filter((tool) => tool.sourceInfo.source !== "builtin" && allowed(tool.name))
			.map((tool) => tool.name);
	pi.on("before_agent_start", () => void pi.setActiveTools(offered()));

	pi.on("tool_call", async ({ toolCallId: id, toolName: name, input }) => {
		if (!offered().includes(name)) return { block: true, reason: `you have no tool named "${name}"` };
		const { text } = await ask("call", { call: { id, name, arguments: input } });
		return text ? { block: true, reason: text } : undefined;
	});

	pi.on("context", async (_, ctx) => {
		if ((await ask("request")).stopped) ctx.abort();
	});
	pi.on("message_update", async ({ assistantMessageEvent: { type, delta } }) => {
		if (type === "text_delta" || type === "thinking_delta") await ask("said", { text: delta });
	});
	completeSummaries(pi, ask);
	// Keeping a cache warm costs money that no budget would see.
	pi.on("cache_warming_decision", () => ({ action: "stop" }));

	if (idleMs) watchForStalls(pi, idleMs, () => ask("stalled"));
	const asWritten = keepArguments(pi, answerTool);

	// The transcript already has the prompt and whatever else git-baton said.
	let prompted = false;
	pi.on("message_end", async ({ message }) => {
		if (message.role === "user" && !prompted) prompted = true;
		else if (message.role !== "system" && message.customType !== OURS) {
			const { repaired } = await ask("message", { message: asWritten(message) });
			if (message.role === "assistant") noteRepairs(message, repaired);
		}
	});

	pi.on("turn_end", async () => {
		const { text, stopped } = await ask("turn");
		if (text && !stopped) pi.sendMessage({ customType: OURS, content: text.trim(), display: true }, { deliverAs: "steer" });
	});
}
