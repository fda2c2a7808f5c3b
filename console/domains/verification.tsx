import { Text } from '@mantine/core';
import { type DomainView, domainRoutes } from '../../contracts/rest/domains.ts';
import { useApi, usePermissionCheck } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { CopyableText } from '../ui/text.tsx';

export function DomainVerification({ domain: { id: domainId, verified, verification } }: { domain: DomainView }) {
  const api = useApi();
  const canCall = usePermissionCheck();
  async function verifyDomain() {
    await api(domainRoutes.verify, { params: { domainId } });
  }
  return (
    <>
      <Text c="dimmed">
        {verified
          ? 'Keep this TXT record in place: it is looked up again before every run.'
          : 'Add this TXT record at your DNS provider. Nothing is sent to the domain until it is found.'}
      </Text>

      <CopyableText label="Record name" text={verification.name} />
      <CopyableText label="Record value" text={verification.value} />

      {!verified && canCall(domainRoutes.verify) && <ActionForm label="Verify" onSubmit={verifyDomain} />}
    </>
  );
}
