import { type Attachment, refuseUnknown } from "../core/index.ts";

export interface GivenAttachment extends Omit<Attachment, "data"> {
  /** Bytes, or base64. */
  readonly data: Uint8Array | ArrayBuffer | string;
}

const MOST_BYTES = 20_000_000;
const MOST_ATTACHMENTS = 20;
const LONGEST_NAME = 255;
const MEDIA_TYPE = /^[\w.+-]{1,127}\/[\w.+-]{1,127}$/;
const NOT_BASE64 = /[^\w+/=\s-]/;

/** As the journal holds them. Throws, naming the mistake. */
export function attachmentsOf(given: readonly GivenAttachment[] | undefined): Attachment[] | undefined {
  if (given === undefined || given.length === 0) return undefined;
  if (!Array.isArray(given) || given.length > MOST_ATTACHMENTS) {
    throw new Error(`attachments must be a list of at most ${MOST_ATTACHMENTS}`);
  }
  let total = 0;
  return given.map((attachment: GivenAttachment) => {
    refuseUnknown(attachment, { name: 1, mediaType: 1, data: 1 }, "An attachment", "key");
    const { name } = attachment;
    if (typeof name !== "string" || name === "" || name.length > LONGEST_NAME) {
      throw new Error(`an attachment needs a name of 1 to ${LONGEST_NAME} characters`);
    }
    const [mediaType = ""] = String(attachment.mediaType).toLowerCase().split(";", 1);
    if (!MEDIA_TYPE.test(mediaType)) throw new Error(`${name} needs a mediaType such as "image/png"`);
    const bytes = bytesOf(attachment);
    total += bytes.length;
    if (total > MOST_BYTES) throw new Error(`its attachments have over ${MOST_BYTES / 1e6} MB`);
    return { name, mediaType, data: bytes.toString("base64") };
  });
}

function bytesOf({ name, data }: GivenAttachment): Buffer {
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data === "string" && !NOT_BASE64.test(data)) {
    // Node decodes any text without complaint, so plain text would be stored as noise.
    const bytes = Buffer.from(data, "base64");
    const bare = data.replace(/[\r\n=]/g, "");
    if (bytes.toString("base64url") === bare.replaceAll("+", "-").replaceAll("/", "_")) return bytes;
  }
  throw new Error(`the data of ${name} must be bytes or base64. For text, give Buffer.from(text)`);
}
