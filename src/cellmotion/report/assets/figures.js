/* Each figure can be enlarged, and saved as SVG, as PNG at 300 dpi, and as its table. */
{
  const DPI = 300, CSS_DPI = 96, AFTER_HEADER = 33; // bytes of a PNG
  const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

  const checksum = (bytes) => ~bytes.reduce((crc, byte) => {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
  }, -1);

  /* The chunk by which a PNG states its resolution. */
  const resolution = () => {
    const chunk = new Uint8Array(21), view = new DataView(chunk.buffer);
    view.setUint32(0, 9);
    chunk.set(new TextEncoder().encode("pHYs"), 4);
    for (const place of [8, 12]) view.setUint32(place, Math.round(DPI / 0.0254));
    chunk[16] = 1;
    view.setInt32(17, checksum(chunk.subarray(4, 17)));
    return chunk;
  };

  const files = {
    svg: (image) => new Blob([bytesOf(image.src.split(",")[1])]),
    png: async (image) => {
      const [width, height] = [image.naturalWidth, image.naturalHeight].map((side) => Math.round((side * DPI) / CSS_DPI));
      const canvas = new OffscreenCanvas(width, height);
      canvas.getContext("2d").drawImage(image, 0, 0, width, height);
      const plain = await canvas.convertToBlob();
      return new Blob([plain.slice(0, AFTER_HEADER), resolution(), plain.slice(AFTER_HEADER)]);
    },
    csv: (image) => new Response(new Blob([bytesOf(image.dataset.table)]).stream().pipeThrough(new DecompressionStream("gzip"))).blob(),
  };

  const large = document.getElementById("enlarged");
  large.onclick = () => large.close();
  for (const button of document.querySelectorAll("[data-save]")) {
    const image = button.closest("figure").querySelector("img"), kind = button.dataset.save;
    button.onclick = async () => {
      const href = URL.createObjectURL(await files[kind](image));
      Object.assign(document.createElement("a"), { href, download: `${image.dataset.name}.${kind}` }).click();
    };
  }
  for (const button of document.querySelectorAll(".enlarge")) {
    button.onclick = () => {
      large.replaceChildren(button.querySelector("img").cloneNode());
      large.showModal();
    };
  }
}
