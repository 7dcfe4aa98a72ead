export { queueDispatcher } from "../dispatch/queue/dispatcher.ts";
export { startWorker, type Worker, type WorkerOptions } from "../dispatch/queue/worker.ts";
