import type { CallContext, JsonObject } from "../../../core/index.ts";
import type { Destination, Restorer } from "../../../safety/index.ts";
import type { Change, ChangeRequest } from "./change.ts";
import type { Workspace } from "./workspace.ts";

interface Changing<Request> {
  readonly effect: "write";
  readonly restoreRedacted: Restorer;
  paths(request: Request): Promise<string[]>;
  preview(request: Request, context: CallContext): Promise<string>;
  run(request: Request, context: CallContext): Promise<string>;
}

/** The options of a tool that changes one file. */
export function changing<Request extends ChangeRequest>(open: () => Promise<Workspace>): Changing<Request> {
  const plan = async (request: Request, context: CallContext): Promise<Change> =>
    (await import("./change.ts")).Change.plan(await open(), request, context);
  const destination = async (input: JsonObject): Promise<Destination> =>
    (await import("./change.ts")).destinationOf(await open(), input);
  // Only into a file that has the value already, or a model could copy a secret that it cannot see to any file.
  const alreadyHolds: Restorer = async (value, input) => (await destination(input)).text.includes(value);
  return {
    effect: "write",
    restoreRedacted: Object.assign(alreadyHolds, { destination }),
    async paths({ path }) {
      const workspace = await open();
      return [workspace.nameOf((await workspace.locate(path, "write")).real)];
    },
    preview: async (request, context) => (await plan(request, context)).preview(),
    run: async (request, context) => (await plan(request, context)).apply(context),
  };
}
