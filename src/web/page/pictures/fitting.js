// Makes a picture fit to send: upright, in a format that models take, and small enough for a phone's connection.

/** Models scale a larger picture down anyway. */
const MAX_SIDE_PX = 2000;
/** Ten of these are within the service's limit for one prompt. */
const MAX_BYTES = 1_200_000;
const JPEG_QUALITY = 0.85;
/** How much each side shrinks for another try at `MAX_BYTES`. */
const SHRINKING = 0.8;
/** A JPEG is always drawn anew, since its EXIF may turn it, and may say where it was taken. */
const KEPT_TYPES = ["image/png", "image/gif", "image/webp"];

/** @param {ImageBitmap} bitmap @param {number} scale @param {string} type @returns {Promise<Blob>} */
function encode(bitmap, scale, type) {
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(bitmap.width * scale));
  canvas.height = Math.max(1, Math.round(bitmap.height * scale));
  const context = canvas.getContext("2d");
  if (!context) throw new Error("no canvas");
  if (type === "image/jpeg") {
    // What is transparent would otherwise turn black.
    context.fillStyle = "white";
    context.fillRect(0, 0, canvas.width, canvas.height);
  }
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve, reject) =>
    canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error("not encoded"))), type, JPEG_QUALITY),
  );
}

/** Throws if the browser cannot read the file as a picture. @param {Blob} file @returns {Promise<Blob>} */
export async function fitted(file) {
  const bitmap = await createImageBitmap(file);
  try {
    let scale = Math.min(1, MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height));
    if (KEPT_TYPES.includes(file.type)) {
      // A copy of the bytes, since the file may change or go. A screenshot's text stays sharp as a PNG.
      const isSmall = scale === 1 && file.size <= MAX_BYTES;
      const sharp = isSmall ? new Blob([await file.arrayBuffer()], file) : await encode(bitmap, scale, "image/png");
      if (sharp.size <= MAX_BYTES) return sharp;
    }
    for (; ; scale *= SHRINKING) {
      const photo = await encode(bitmap, scale, "image/jpeg");
      if (photo.size <= MAX_BYTES) return photo;
    }
  } finally {
    bitmap.close();
  }
}
