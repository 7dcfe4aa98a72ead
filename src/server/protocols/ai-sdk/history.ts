// Apart from the routes, whose types name hono: this one is published, and users do not have hono.

/** Gives the turns before a chat's first. */
export type History = (chatId: string) => readonly object[] | Promise<readonly object[]>;
