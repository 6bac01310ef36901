import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import { listenOnLoopback, send, splitTarget } from './http.ts';
import type { Reply } from './replies.ts';

const TOKEN_PATH = '/msi/token';
const TOKEN_LIFETIME_SECONDS = 24 * 60 * 60;

export interface IdentityService {
  endpoint: string;
  header: string;
  /** Every token issued, with the resource that it was issued for. */
  audiences: ReadonlyMap<string, string>;
  stop(): Promise<void>;
}

/** The managed identity endpoint that App Service and Azure Functions give to an app. */
export async function startIdentityService(): Promise<IdentityService> {
  const header = randomUUID();
  const clientId = randomUUID();
  const audiences = new Map<string, string>();

  function answer(request: IncomingMessage): Reply {
    const { rawPath, query } = splitTarget(request);
    if (request.method !== 'GET' || rawPath.replace(/\/$/, '') !== TOKEN_PATH) {
      return refusal(404, `Tokens are at GET ${TOKEN_PATH}.`);
    }
    if (request.headers['x-identity-header'] !== header) {
      return refusal(401, 'The X-IDENTITY-HEADER header is missing or wrong.');
    }
    const resource = query.get('resource');
    if (!resource || !query.get('api-version')) {
      return refusal(400, 'The resource and api-version query parameters are required.');
    }
    const token = randomUUID();
    audiences.set(token, resource);
    return {
      status: 200,
      body: {
        access_token: token,
        expires_on: String(Math.floor(Date.now() / 1000) + TOKEN_LIFETIME_SECONDS),
        resource,
        token_type: 'Bearer',
        client_id: query.get('client_id') ?? clientId,
      },
    };
  }

  const server = await listenOnLoopback(createServer((request, response) => send(response, answer(request))));
  return {
    endpoint: `http://127.0.0.1:${server.port}${TOKEN_PATH}`,
    header,
    audiences,
    stop: () => server.close(),
  };
}

function refusal(statusCode: number, message: string): Reply {
  return { status: statusCode, body: { statusCode, message } };
}
