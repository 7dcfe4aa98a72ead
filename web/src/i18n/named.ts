/** The words for a code from the server, which may be newer than this page. */
export function named(names: Readonly<Record<string, string>>, code: string, otherwise: string = code): string {
  return (Object.hasOwn(names, code) && names[code]) || otherwise;
}
