// Stands in for your sign-in: two demonstration accounts, and a signed cookie.
import { jwtVerify, SignJWT } from "jose";
import { cookies } from "next/headers";

const PASSWORDS = new Map([
  ["ann", "teapot"],
  ["bob", "kettle"],
]);

function secret(): Uint8Array {
  const given = process.env.SESSION_SECRET ?? "";
  if (given.length < 32) throw new Error("Set SESSION_SECRET to 32 or more random characters.");
  return new TextEncoder().encode(given);
}

export async function signIn(name: string, password: string): Promise<boolean> {
  if (PASSWORDS.get(name) !== password) return false;
  const token = new SignJWT().setProtectedHeader({ alg: "HS256" }).setSubject(name).setExpirationTime("7d");
  (await cookies()).set("session", await token.sign(secret()), { httpOnly: true, sameSite: "lax" });
  return true;
}

export async function signOut(): Promise<void> {
  (await cookies()).delete("session");
}

export async function currentUser(): Promise<string | undefined> {
  const token = (await cookies()).get("session")?.value;
  const session = token ? await jwtVerify(token, secret()).catch(() => undefined) : undefined;
  return session?.payload.sub;
}
