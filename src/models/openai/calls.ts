import type { Json, JsonObject, RawCall } from "../../core/index.ts";
import { ArgumentText } from "../wire/arguments.ts";
import type { Draft } from "../wire/draft.ts";
import { countIn, objectIn, textIn } from "../wire/json-fields.ts";
import { realName, type WireTools } from "../wire/tools.ts";

interface OpenCall {
  id: string;
  name: string;
  readonly arguments: ArgumentText;
  extra?: Json;
  isAnnounced?: boolean;
}

/** What a call weighs against the reply's size limit before it has any content. */
const CALL_OVERHEAD = 200;

/** Puts streamed tool calls together, trusting neither index nor id to be present, unique or sent once. */
export class CallAssembler {
  readonly #calls: OpenCall[] = [];
  readonly #byIndex = new Map<number, OpenCall>();
  readonly #byId = new Map<string, OpenCall>();
  readonly #names: WireTools["names"];
  readonly #draft: Draft;

  constructor(names: WireTools["names"], draft: Draft) {
    this.#names = names;
    this.#draft = draft;
  }

  add(delta: JsonObject): void {
    const { name: sentName, arguments: sentArguments } = objectIn(delta.function);
    const id = textIn(delta.id);
    const name = textIn(sentName);
    const index = countIn(delta.index);
    const fragment =
      typeof sentArguments === "string" ? sentArguments : (JSON.stringify(sentArguments ?? undefined) ?? "");
    if (!id && !name && !fragment && !delta.extra_content) return;

    const call = this.#continued(index, id, name, fragment) ?? this.#open(index);
    if (index !== undefined) this.#byIndex.set(index, call);
    if (id && !call.id) {
      call.id = id;
      this.#byId.set(id, call);
    }
    if (name) this.#addName(call, name);
    this.#draft.grow(fragment.length);
    if (fragment) call.arguments.add(fragment);
    if (delta.extra_content) call.extra = delta.extra_content;
  }

  /** Shows the latest call to listeners if it looks whole, so that a harmless tool can start early. */
  announce(): void {
    const call = this.#calls.at(-1);
    if (!call?.name || call.isAnnounced || !call.arguments.looksComplete) return;
    call.isAnnounced = true;
    const name = realName(call.name, this.#names);
    this.#draft.show({
      type: "call",
      call: { providerId: call.id || undefined, name, arguments: call.arguments.text },
    });
  }

  finish(): RawCall[] {
    return this.#calls.map((call) => ({
      providerId: call.id || undefined,
      name: realName(call.name, this.#names),
      ...call.arguments.settle(this.#draft),
      providerData: call.extra === undefined ? undefined : { extra_content: call.extra },
    }));
  }

  /** The call that a delta adds to; none when it starts another. */
  #continued(index: number | undefined, id: string, name: string, fragment: string): OpenCall | undefined {
    const latest = this.#calls.at(-1);
    const call = index === undefined ? (this.#byId.get(id) ?? latest) : this.#byIndex.get(index);
    if (!call) {
      // A fresh index with no identity: some gateways count the fragments, not the calls.
      return !id && !name && !latest?.arguments.looksComplete && !fragment.startsWith("{") ? latest : undefined;
    }
    if (id && call.id && id !== call.id)
      return name && call.name ? this.#atSameIndex(index, id) : (this.#byId.get(id) ?? call);
    if (!name || !call.name) return call;
    if (name !== call.name) return this.#names.has(name) && this.#names.has(call.name) ? undefined : call;
    const { looksComplete, text } = call.arguments;
    // With no id to tell them apart, a named delta that starts other arguments is another call.
    return !call.id && looksComplete && fragment.startsWith("{") && fragment !== text ? undefined : call;
  }

  /** Calls that share an index may be interleaved, each restating its id. */
  #atSameIndex(index: number | undefined, id: string): OpenCall | undefined {
    const earlier = index === undefined ? undefined : this.#byId.get(id);
    return earlier?.arguments.looksComplete ? undefined : earlier;
  }

  #open(index: number | undefined): OpenCall {
    this.announce();
    if (this.#calls.length > 0 && (index === undefined || this.#byIndex.has(index))) {
      this.#draft.mended("call_index", "Calls came without distinct indexes and were told apart by id and name.");
    }
    this.#draft.grow(CALL_OVERHEAD);
    const call = { id: "", name: "", arguments: new ArgumentText() };
    this.#calls.push(call);
    return call;
  }

  #addName(call: OpenCall, name: string): void {
    if (name === call.name) this.#draft.mended("name_restated", "A call's name came again with its arguments.");
    else if (!this.#names.has(call.name) || this.#names.has(call.name + name)) {
      if (call.name) this.#draft.mended("name_in_pieces", "A call's name came in pieces and was joined.");
      this.#draft.grow(name.length);
      call.name = name.startsWith(call.name) ? name : call.name + name;
    }
  }
}
