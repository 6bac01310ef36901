import {
  AzureCliCredential,
  ManagedIdentityCredential,
  type TokenCredential,
  WorkloadIdentityCredential,
} from '@azure/identity';

export const CREDENTIAL_TYPES = ['managed-identity', 'workload-identity', 'azure-cli'] as const;

export interface Identity {
  type: (typeof CREDENTIAL_TYPES)[number];
  clientId: string | undefined;
}

/** Always the one credential that was asked for: a chain would probe for others and hide the real error. */
export function createCredential({ type, clientId }: Identity): TokenCredential {
  switch (type) {
    case 'managed-identity':
      return new ManagedIdentityCredential({ clientId });
    case 'workload-identity':
      return new WorkloadIdentityCredential({ clientId });
    case 'azure-cli':
      return new AzureCliCredential();
  }
}
