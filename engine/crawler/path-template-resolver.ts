import {
  createTemplateIndex,
  getPathParameterNames,
  getUnusedName,
  inferPathTemplate,
  matchTemplate,
} from '../../http/path-template.ts';
import { getSampleText } from '../../http/sample-values.ts';

/**
 * The number of sibling pages with equal structure at which their segments count as slugs: under a collection such as
 * `/products/`, and elsewhere.
 */
const SLUG_THRESHOLD_IN_COLLECTION = 3;
const SLUG_THRESHOLD_DEFAULT = 100;
/** The same threshold when a JSON response listed each segment as an object's identifier. */
const SLUG_THRESHOLD_WHEN_LISTED = 2;
const COLLECTION_SEGMENT =
  /^(\w{2,}[^su]s|blog|news|wiki|people|user|u|member|profile|author|product|item|post|article|tag|category|topic)$/i;
const NON_COLLECTION_SEGMENT = /^(settings|tools|options|preferences|actions|utils|modules)$/i;
const ROOT_SEGMENT = /^(|api|rest|app|admin|v\d+)$/i;
const USER_COLLECTION_SEGMENT = /^(users?|u|members?|profiles?|authors?|people|accounts?|customers?)$/i;
/** User names that are also the names of an application's own sections. */
const ROLE_WORD =
  /^(admin\w*|root|user|test|demo|guest|api|app|staff|manager|customer|support|editor|member|viewer|operator)$/i;
const ACTION_SEGMENT =
  /^(new|add|create|edit|update|search|find|list|all|index|import|export|upload|download|me|my|mine|settings|log_?in|sign_?in|sign_?up|register)$/i;

interface SiblingGroup {
  /** The structure hash of each sibling page, by its path segment. */
  structureHashes: Map<string, string>;
  /** Each structure's progress towards its threshold, from 0 to 1. */
  scores: Map<string, number>;
  commonStructures: Set<string>;
}

export type PathTemplateResolver = ReturnType<typeof createPathTemplateResolver>;

/**
 * Resolves a path to its template: a declared one if it matches, otherwise the path with ids and slugs replaced by
 * parameters.
 */
export function createPathTemplateResolver(usernames: string[], isListed: (name: string) => boolean) {
  const declaredTemplates = new Map<string, ReturnType<typeof createTemplateIndex>>();
  const siblingsByParent = new Map<string, SiblingGroup>();
  /** The `origin/owner/name` of resources that are addressed by their owner and their name. */
  const namedResources = new Set<string>();
  const ownerNames = new Set<string>();
  const isSlug = (segment: string) => /^[\w%~-]+$/.test(segment) && !ACTION_SEGMENT.test(segment);

  function inferTemplate(origin: string, path: string, hasInputs: boolean) {
    const { template } = inferPathTemplate(path);
    const segments = template.split('/');
    if (namedResources.has(origin + segments.slice(0, 3).join('/'))) segments.splice(1, 2, '{owner}', '{name}');
    else if (ownerNames.has(segments[1] ?? '')) segments[1] = '{owner}';
    else if (ownerNames.has(segments[2] ?? '')) segments[2] = '{owner}';
    const usedNames = getPathParameterNames(segments.join('/'));
    let parent = origin;
    for (const [index, segment] of segments.entries()) {
      const siblings = siblingsByParent.get(parent);
      const structureHash = siblings?.structureHashes.get(segment);
      // A page with query inputs becomes a slug only after its structure was observed to match its siblings'.
      const isDistinctPage = hasInputs && segments.slice(index + 1).join('') === '';
      const isSlugSegment =
        !!siblings?.commonStructures.size &&
        (structureHash ? siblings.commonStructures.has(structureHash) : isSlug(segment) && !isDistinctPage);
      const isUsername = usernames.includes(segment);
      const isUserSegment =
        USER_COLLECTION_SEGMENT.test(segments[index - 1] ?? '') || (isUsername && !ROLE_WORD.test(segment));
      // A script copied the example value typed into a field into the path.
      const isTypedPlaceholder = index > 1 && segment === getSampleText('') && index === segments.length - 1;
      if (isSlugSegment || isTypedPlaceholder || (isUserSegment && isUsername)) {
        usedNames.push(getUnusedName(isUserSegment ? 'username' : isSlugSegment ? 'slug' : 'text', usedNames));
        segments[index] = `{${usedNames.at(-1)}}`;
      }
      parent += `${segments[index]}/`;
    }
    return segments.join('/');
  }

  return {
    declare(origin: string, template: string) {
      if (!declaredTemplates.has(origin)) declaredTemplates.set(origin, createTemplateIndex());
      declaredTemplates.get(origin)?.add(template);
    },

    resolveTemplate(origin: string, path: string, hasInputs = false) {
      const template = declaredTemplates.get(origin)?.find(path);
      const values = template ? Object.values(matchTemplate(template, path) ?? {}) : [];
      return template && !values.some((value) => ACTION_SEGMENT.test(value))
        ? template
        : inferTemplate(origin, path, hasInputs);
    },

    /** A page titled `owner/name` at `/owner/name` belongs to a resource of that name, and so does all below it. */
    recordPageTitle(origin: string, path: string, title: string) {
      const [, owner = '', name = ''] = path.split('/');
      if (!isSlug(owner) || !isSlug(name) || !title.split(/[\s:]+/).includes(`${owner}/${name}`)) return;
      namedResources.add(`${origin}/${owner}/${name}`);
      if (!ROLE_WORD.test(owner)) ownerNames.add(owner);
    },

    /**
     * Records the structure of a page without inputs. Siblings with equal structure are one endpoint. `structureHash`
     * is undefined for a single-page app's shell, which is identical for every route.
     */
    recordPageStructure(origin: string, path: string, structureHash: string | undefined) {
      const segments = path.replace(/\/$/, '').split('/');
      const segment = segments.pop() ?? '';
      const name = segments.at(-1) ?? '';
      // The pages directly below a named resource are its sections.
      if (namedResources.has(origin + segments.join('/'))) return;
      const listed = !ROOT_SEGMENT.test(name) && isListed(segment);
      if (!isSlug(segment) || inferPathTemplate(segment).template !== segment || !(structureHash || listed)) return;
      const parent = origin + inferTemplate(origin, `${segments.join('/')}/`, false);
      const siblings: SiblingGroup = siblingsByParent.get(parent) ?? {
        structureHashes: new Map(),
        scores: new Map(),
        commonStructures: new Set(),
      };
      siblingsByParent.set(parent, siblings);
      if (siblings.structureHashes.has(segment)) return;
      const structureKey = listed || !structureHash ? 'listed' : structureHash;
      siblings.structureHashes.set(segment, structureKey);
      const isCollection = COLLECTION_SEGMENT.test(name) && !NON_COLLECTION_SEGMENT.test(name);
      const threshold = listed
        ? SLUG_THRESHOLD_WHEN_LISTED
        : isCollection
          ? SLUG_THRESHOLD_IN_COLLECTION
          : SLUG_THRESHOLD_DEFAULT;
      const score = (siblings.scores.get(structureKey) ?? 0) + 1 / threshold;
      siblings.scores.set(structureKey, score);
      if (score > 0.999) siblings.commonStructures.add(structureKey);
    },
  };
}
