import { randomUUID } from "node:crypto";
import type { UIMessage } from "ai";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { chat } from "@/lib/agent";
import { currentUser, signIn, signOut } from "@/lib/session";
import { Chat } from "./chat";

async function enter(form: FormData): Promise<void> {
  "use server";
  redirect((await signIn(String(form.get("name")), String(form.get("password")))) ? "/" : "/?wrong=1");
}

async function leave(): Promise<void> {
  "use server";
  await signOut();
  redirect("/");
}

type Props = { searchParams: Promise<{ id?: string; wrong?: string }> };

export default async function Page({ searchParams }: Props): Promise<ReactNode> {
  const [userId, { id, wrong }] = await Promise.all([currentUser(), searchParams]);
  if (!userId) {
    return (
      <form action={enter}>
        <h1>Tea shop</h1>
        <input name="name" aria-label="Name" placeholder="ann" />{" "}
        <input name="password" aria-label="Password" placeholder="teapot" type="password" />{" "}
        <button type="submit">Sign in</button>
        {wrong && <p role="alert">That name and password do not match.</p>}
      </form>
    );
  }
  if (!id) redirect(`/?id=${randomUUID()}`);
  return (
    <>
      <form action={leave}>
        {userId} · <a href="/">New chat</a> · <button type="submit">Sign out</button>
      </form>
      <Chat key={id} id={id} saved={await chat.messages<UIMessage>(id, { userId })} />
    </>
  );
}
