export interface ProviderKey {
  readonly variable: string;
  /** A value for `--model` that would use it. */
  readonly example: string;
}

/** The providers' key variables that are set. Never their values. */
export function providerKeys(): ProviderKey[] {
  return [];
}
