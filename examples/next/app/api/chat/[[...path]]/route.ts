import { after } from "next/server";
import { chat } from "@/lib/agent";
import { currentUser } from "@/lib/session";
import { connect } from "@/lib/shop";

async function answer(request: Request): Promise<Response> {
  const userId = await currentUser();
  if (!userId) return new Response("Sign in first.", { status: 401 });
  return chat.respond(request, { userId, locals: { shop: connect(userId) }, waitUntil: after });
}

export { answer as DELETE, answer as GET, answer as POST };
