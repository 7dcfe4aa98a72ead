import { isLocalEmbedder, localStatus, prepareLocalEmbedder, prepareLocalModel } from "../../models/local/setup.ts";
import { fetching } from "../choose-model.ts";
import { isLocal } from "../model-choice.ts";
import { table } from "../terminal/layout.ts";
import { print } from "../terminal/output.ts";

export async function pull(name: string, { list }: { readonly list?: boolean }): Promise<void> {
  const { models, defaultModel } = localStatus();
  if (list) {
    const rows = models.map((each) => [
      each.name,
      `local/${each.name}` === defaultModel ? `${each.kind}, the default` : each.kind,
      each.file ? "yes" : "no",
    ]);
    return print(table([["NAME", "KIND", "FETCHED"], ...rows]).join("\n"));
  }
  const isEmbedder = isLocalEmbedder(name);
  const spec = isLocal(name) ? name : `local/${name}`;
  await (isEmbedder ? prepareLocalEmbedder : prepareLocalModel)(spec, fetching(false));
  const ready = spec === "local" ? defaultModel : spec;
  print(`${ready} is ready. Choose it with ${isEmbedder ? "--embedder" : "--model"} ${ready}`);
}
