/** In every made-up text, so that nobody takes it for the real thing. */
export const standIn = "patchwarden-stand-in";
