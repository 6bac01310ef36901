const SECRET_SHAPES = [
  /(?<=\bBearer\s)[\w.~+/=-]{8,}/g,
  /(?<=\bSharedAccess(?:Key|Signature)=)[^;"\n]+/gi,
  /\beyJ[\w-]+\.[\w-]+\.[\w-]*/g,
];

/** Strikes out the given token, and anything shaped like a credential. Servers and proxies quote them in errors. */
export function redact(text: string, token?: string): string {
  const secrets = token ? [token, ...SECRET_SHAPES] : SECRET_SHAPES;
  return secrets.reduce<string>((result, secret) => result.replaceAll(secret, '[redacted]'), text);
}
