import { type Command, InvalidArgumentError } from "commander";
import { collectList, wholeNumber, withAgentFlags, withUserLimitFlags } from "../flags.ts";
import { action } from "./action.ts";

const EPILOGUE = `
Environment:
  GLASSLOOP_SERVER_KEYS     API keys, as USER:ROLE:KEY separated by commas; ROLE is user or operator
  GLASSLOOP_WEBHOOK_SECRET  signs the webhook's deliveries`;

export function declare(program: Command): void {
  const serve = program
    .command("serve")
    .description("serve the agent over HTTP, with a web page")
    .option("--json", "changes nothing: the log is always JSON lines")
    .option("--host <address>", "where to listen; beyond loopback needs auth (default: 127.0.0.1)")
    .option("--port <n>", "0 takes any free one (default: 8420)", upTo(65_535))
    .option("--base-path <path>", "serve everything under this path")
    .option("--server-name <host>", "a name that the Host header may have", collectList)
    .option("--origin <origin>", "another site whose pages may call the API", collectList)
    .option("--no-auth", "let every caller be an operator, through a proxy too")
    .option("--jwks-url <url>", "accept JWTs that are signed with these keys")
    .option("--jwt-issuer <iss>", "the issuer that a JWT must name")
    .option("--jwt-audience <aud>", "the audience that a JWT must name")
    .option("--jwt-roles-claim <name>", "the claim that lists roles (default: roles)")
    .option("--jwt-operator-role <role>", "the role that makes an operator (default: operator)")
    .option("--max-runs <n>", "runs to drive at once (default: 100)", wholeNumber)
    .option("--max-queued <n>", "runs that may wait for their turn (default: 1000)", upTo(Number.MAX_SAFE_INTEGER))
    .option("--show-reasoning", "let users see the model's reasoning")
    .option("--client-tools", "let OpenAI and AG-UI clients send tools that they run")
    .option("--client-schemas", "let OpenAI clients set the answer's JSON Schema")
    .option("--personal-keys", "each key is one person's, so OpenAI clients have memory without `user`")
    .option("--max-body <bytes>", "the largest request (default: 4194304)", wholeNumber)
    .option("--drain-seconds <n>", "how long SIGTERM waits for running steps (default: 25)", upTo(86_400))
    .option("--webhook <url>", "POST here when a run waits or ends")
    .option("--in-process", "on Postgres too, drive runs here rather than on workers")
    .option("--watch", "load the agent file again when it, or a module that it imports, changes")
    .addHelpText("after", EPILOGUE)
    .action(action(async (flags) => (await import("../actions/serve.ts")).serve(flags)));
  withAgentFlags(withUserLimitFlags(serve));
}

function upTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 0 to ${most}.`);
  };
}
