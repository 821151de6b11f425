// An agent loop for OpenAI's SDK. It is tested against a local stand-in for the model, and has not
// been run against the real API.

import { Client, type Desktop, HotdeskError } from "hotdesk";
import OpenAI from "openai";

type Input = OpenAI.Responses.ResponseInputItem[];

const MAX_TURNS = 50;
const model = process.env.MODEL ?? "gpt-5.4";
const task = process.argv[2] ?? "Find out which Linux kernel this desktop runs.";

/** Runs a call's actions. A mistake goes back to the model, beside the picture, unless that would
 * acknowledge a safety check that nobody may have confirmed. */
async function perform(desktop: Desktop, call: OpenAI.Responses.ResponseComputerToolCall) {
  const checks = call.pending_safety_checks ?? [];
  const notes: Input = [];
  const [first = { type: "screenshot" }, ...rest] = call.actions ?? [call.action];
  // With its checks, the first action waits for a person's yes, and the others wait for it.
  const actions = [{ ...first, pending_safety_checks: checks }, ...rest] as object[];
  const { frame } = await desktop
    .act(actions, { dialect: "openai", observe: true, settle: true, confirm: "ask" })
    .catch(async (error: unknown) => {
      const isMistake = error instanceof HotdeskError && error.code !== "connection_failed";
      if (!isMistake || checks.length > 0) {
        throw error;
      }
      notes.push({ role: "user", content: `That failed: ${error.message}` });
      return { frame: error.frame ?? (await desktop.screenshot()) };
    });
  const output: Input[number] = {
    type: "computer_call_output",
    call_id: call.call_id,
    output: { type: "computer_screenshot", image_url: frame.dataUrl },
    acknowledged_safety_checks: checks.length > 0 ? checks : undefined,
  };
  return [output, ...notes];
}

const openai = new OpenAI();
await using desktop = await new Client().desktop({ size: [1280, 800] });
console.log("Watch:", (await desktop.createUrl("view")).watch_url);

let input: Input = [{ role: "user", content: task }];
let previous: string | undefined;
for (let turn = 1; input.length > 0; turn++) {
  if (turn > MAX_TURNS) {
    throw new Error(`The task is not done after ${MAX_TURNS} turns.`);
  }
  const response: OpenAI.Responses.Response = await openai.responses.create({
    model,
    tools: [{ type: "computer" }],
    input,
    previous_response_id: previous,
  });
  if (response.output_text) {
    console.log(response.output_text);
  }
  previous = response.id;
  input = [];
  for (const call of response.output.filter((item) => item.type === "computer_call")) {
    input.push(...(await perform(desktop, call)));
  }
}
