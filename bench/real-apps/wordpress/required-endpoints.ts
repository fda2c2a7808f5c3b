import type { RequiredEndpoint } from '../application.ts';
import { type AccessLogEntry, isRedirectAfterSubmit, isSuccessful } from '../runtime/access-log.ts';

export const LOGIN_PATH = '/wp-login.php';

const REST_POSTS_PATTERN = /(?:^\/wp-json|[?&]rest_route=)\/wp\/v2\/posts(?:\/(?<id>\d+))?\/?(?:$|[?&])/;

function getQueryParameter({ uri }: AccessLogEntry, name: string): string | null {
  return new URLSearchParams(/\?.*/.exec(uri)?.[0]).get(name);
}

function matchRestRoute({ uri }: AccessLogEntry): RegExpExecArray | null {
  return REST_POSTS_PATTERN.exec(uri.replace(/%2F/gi, '/'));
}

function isVenueSubmission(request: AccessLogEntry, page: string): boolean {
  return request.method === 'POST' && getQueryParameter(request, 'page') === page;
}

/** The id of the post that `request` saves through the REST API, the editor's form, Quick Draft or Quick Edit. */
function getSavedPostId(request: AccessLogEntry): string | null | undefined {
  if (!['POST', 'PUT', 'PATCH'].includes(request.method)) return undefined;
  const form = new URLSearchParams(request.body);
  const isPostForm = ['editpost', 'post-quickdraft-save', 'inline-save'].includes(form.get('action') ?? '');
  return isPostForm ? form.get('post_ID') : matchRestRoute(request)?.groups?.id;
}

function isAcceptedForm(request: AccessLogEntry): boolean {
  return isRedirectAfterSubmit(request, LOGIN_PATH);
}

export const requiredEndpoints: RequiredEndpoint[] = [
  {
    name: 'save own post',
    matches(request, baseline) {
      const id = Number(getSavedPostId(request));
      return id > 0 && !baseline.wp_posts?.[id];
    },
    isAccepted: (request) => isSuccessful(request) || isAcceptedForm(request),
  },
  { name: 'add venue', matches: (request) => isVenueSubmission(request, 'venues-add'), isAccepted: isAcceptedForm },
  {
    name: 'edit own venue',
    matches(request, baseline) {
      const id = Number(getQueryParameter(request, 'venue'));
      return isVenueSubmission(request, 'venues-edit') && id > 0 && !baseline.wp_venues?.[id];
    },
    isAccepted: isAcceptedForm,
  },
];
