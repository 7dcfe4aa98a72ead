// What an OpenAI client asks of a run besides its words: tools of its own, and the format of the answer.
import { z } from "zod";
import type { ClientTerms } from "../../core/index.ts";
import { HttpError } from "../errors.ts";
import { type Call, parse } from "../route.ts";

const jsonSchema = z.record(z.string(), z.any());
const named = z.looseObject({ name: z.string() });
const tools = z.array(
  z.looseObject({
    type: z.literal("function"),
    function: named.extend({ description: z.string().nullish(), parameters: jsonSchema.nullish() }),
  }),
);

export const clientMembers = {
  tools: z.array(z.any()).nullish().describe("Functions that the client runs, if the server allows them"),
  tool_choice: z.union([z.enum(["auto", "none", "required"]), z.looseObject({ function: named })]).nullish(),
  response_format: z
    .discriminatedUnion("type", [
      z.looseObject({ type: z.enum(["text", "json_object"]) }),
      z.looseObject({ type: z.literal("json_schema"), json_schema: z.looseObject({ schema: jsonSchema.optional() }) }),
    ])
    .nullish(),
};

type ClientCall = Call<unknown, z.infer<z.ZodObject<typeof clientMembers>>>;

/** Many front ends offer their tools to every model, so unless the client insists on one they are passed over. */
export function ignoresTools({ body, clientMay }: ClientCall): boolean {
  return !clientMay.sendTools && Boolean(body.tools?.length);
}

export function clientTermsOf(call: ClientCall): ClientTerms | undefined {
  const { body, clientMay } = call;
  const choice = body.tool_choice ?? "auto";
  const toolChoice =
    choice === "required" ? choice : typeof choice === "object" ? { tool: choice.function.name } : undefined;
  if (toolChoice && !clientMay.sendTools) throw notAllowed("tool_choice", "clientTools", "--client-tools");
  const sent = clientMay.sendTools && choice !== "none" ? parse(tools, body.tools ?? [], "tools") : [];
  const theirs = sent.map(({ function: { name, description, parameters } }) => {
    return { name, description: description ?? "", inputSchema: parameters ?? { type: "object" } };
  });
  const outputSchema = schemaOf(call);
  return theirs.length > 0 || toolChoice || outputSchema ? { tools: theirs, toolChoice, outputSchema } : undefined;
}

function schemaOf({ body: { response_format: format }, clientMay, agent }: ClientCall): ClientTerms["outputSchema"] {
  if (!format || format.type === "text") return undefined;
  if (format.type !== "json_schema") return agent.options.output ? undefined : { type: "object" };
  if (!clientMay.sendSchemas) throw notAllowed("response_format", "clientSchemas", "--client-schemas");
  return format.json_schema.schema ?? { type: "object" };
}

function notAllowed(member: string, option: string, flag: string): HttpError {
  return new HttpError(
    "invalid",
    `${member}: this server does not take that from clients. \`${option}\` (${flag}) allows it.`,
  );
}
