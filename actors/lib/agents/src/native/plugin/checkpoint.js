// Has the service take a checkpoint of the files as a turn begins. Only the turn's tools wait for it.

const HOLD_MS = 2000;

/**
 * Settles once the checkpoint has been taken, cannot be, or has had its time.
 * @param {(body: string, path: string) => Promise<unknown>} post @param {Host["sleep"]} sleep
 */
export async function checkpoint(post, sleep) {
  const body = JSON.stringify({ expires: Date.now() + HOLD_MS });
  await Promise.race([post(body, "/turn"), sleep(HOLD_MS)]).catch(() => {});
}
