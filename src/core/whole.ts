/**
 * A state with every member present, though perhaps undefined. The fold copies states all the time, and up to Node 22 a
 * copy that gains a member gets a hidden class of its own, which makes it a hundred times slower.
 */
export type Whole<State> = { readonly [Key in keyof Required<State>]: State[Key] };
