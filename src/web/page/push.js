// Web Push on this device.

export function startPush() {}

/** @returns {import("./core/sheet.js").MenuItem | null} */
export const pushItem = () => null;
