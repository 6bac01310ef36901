// What a user would do with `az`, against the local ARM.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Fleet } from './fleet.ts';

type Access = Pick<Fleet, 'arm' | 'caFile'>;

export function callArm(
  { arm, caFile }: Access,
  method: string,
  id: string,
  body?: object,
): Promise<unknown> {
  const url = `${arm.url}${id.split('/').map(encodeURIComponent).join('/')}?api-version=2022-04-01`;
  const headers = { authorization: `Bearer ${arm.token}`, 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    request(url, { method, headers, ca: readFileSync(caFile) }, (response) => {
      text(response).then((answer) => {
        if ((response.statusCode ?? 500) < 300) resolve(answer && JSON.parse(answer));
        else reject(new Error(`${method} ${id} got ${response.statusCode ?? 0}: ${answer}`));
      }, reject);
    })
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

/** Gives the public IP's resource id. */
export async function putPublicIp(
  fleet: Access,
  {
    resourceGroup,
    name,
    address,
    dnsLabel,
  }: { resourceGroup: string; name: string; address: string; dnsLabel?: string },
): Promise<string> {
  const id = `/subscriptions/${fleet.arm.subscriptionId}/resourceGroups/${resourceGroup}/providers/Microsoft.Network/publicIPAddresses/${name}`;
  const dnsSettings = dnsLabel === undefined ? undefined : { domainNameLabel: dnsLabel };
  await callArm(fleet, 'PUT', id, { properties: { ipAddress: address, dnsSettings } });
  return id;
}
