export { queueDispatcher } from "./queue/dispatcher.ts";
export { startWorker, type Worker, type WorkerOptions } from "./queue/worker.ts";
