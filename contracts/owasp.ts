// The categories of the OWASP Top 10:2025 and the OWASP API Security Top 10 2023, with the CWE ids of each.

interface OwaspCategory {
  name: string;
  cweIds: number[];
}

/**
 * The CWE ids are OWASP's own lists. Assay adds 204, 213, 837, 943, 1284, 1336 and 1385, which OWASP omits, by their parent
 * CWE or the category's description. 693, used for missing security headers, is under A02, which describes them.
 */
// biome-ignore format: one category a line
export const OWASP_TOP_10: Record<string, OwaspCategory> = {
  'A01:2025': { name: 'Broken Access Control', cweIds: [22, 23, 36, 59, 61, 65, 200, 201, 213, 219, 276, 281, 282, 283, 284, 285, 352, 359, 377, 379, 402, 424, 425, 441, 497, 538, 540, 548, 552, 566, 601, 615, 639, 668, 732, 749, 862, 863, 918, 922, 1275] },
  'A02:2025': { name: 'Security Misconfiguration', cweIds: [5, 11, 13, 15, 16, 260, 315, 489, 526, 547, 611, 614, 693, 776, 942, 1004, 1174] },
  'A03:2025': { name: 'Software Supply Chain Failures', cweIds: [1035, 1104, 1329, 1357, 1395] },
  'A04:2025': { name: 'Cryptographic Failures', cweIds: [261, 296, 319, 320, 321, 322, 323, 324, 325, 326, 327, 328, 329, 330, 331, 332, 334, 335, 336, 337, 338, 340, 342, 347, 523, 757, 759, 760, 780, 916, 1240, 1241] },
  'A05:2025': { name: 'Injection', cweIds: [20, 74, 76, 77, 78, 79, 80, 83, 86, 88, 89, 90, 91, 93, 94, 95, 96, 97, 98, 99, 103, 104, 112, 113, 114, 115, 116, 129, 159, 470, 493, 500, 564, 610, 643, 644, 917, 943, 1336] },
  'A06:2025': { name: 'Insecure Design', cweIds: [73, 183, 256, 266, 269, 286, 311, 312, 313, 316, 362, 382, 419, 434, 436, 444, 451, 454, 472, 501, 522, 525, 539, 598, 602, 628, 642, 646, 653, 656, 657, 676, 799, 807, 837, 841, 1021, 1022, 1125, 1284] },
  'A07:2025': { name: 'Authentication Failures', cweIds: [204, 258, 259, 287, 288, 289, 290, 291, 293, 294, 295, 297, 298, 299, 300, 302, 303, 304, 305, 306, 307, 308, 309, 346, 350, 384, 521, 613, 620, 640, 798, 940, 941, 1385, 1390, 1391, 1392, 1393] },
  'A08:2025': { name: 'Software or Data Integrity Failures', cweIds: [345, 353, 426, 427, 494, 502, 506, 509, 565, 784, 829, 830, 915, 926] },
  'A09:2025': { name: 'Security Logging and Alerting Failures', cweIds: [117, 221, 223, 532, 778] },
  'A10:2025': { name: 'Mishandling of Exceptional Conditions', cweIds: [209, 215, 234, 235, 248, 252, 274, 280, 369, 390, 391, 394, 396, 397, 460, 476, 478, 484, 550, 636, 703, 754, 755, 756] },
};

/** OWASP cites few CWE ids here, so most are assigned by the category's description. It has no category for injection. */
// biome-ignore format: one category a line
export const OWASP_API_TOP_10: Record<string, OwaspCategory> = {
  'API1:2023': { name: 'Broken Object Level Authorization', cweIds: [639] },
  'API2:2023': { name: 'Broken Authentication', cweIds: [204, 287, 306, 307, 347] },
  'API3:2023': { name: 'Broken Object Property Level Authorization', cweIds: [213, 915] },
  'API4:2023': { name: 'Unrestricted Resource Consumption', cweIds: [400, 770, 799] },
  'API5:2023': { name: 'Broken Function Level Authorization', cweIds: [285, 862] },
  'API6:2023': { name: 'Unrestricted Access to Sensitive Business Flows', cweIds: [837] },
  'API7:2023': { name: 'Server Side Request Forgery', cweIds: [918] },
  'API8:2023': { name: 'Security Misconfiguration', cweIds: [16, 209, 319, 324, 444, 489, 497, 538, 614, 693, 942, 1004, 1385] },
  'API9:2023': { name: 'Improper Inventory Management', cweIds: [1059] },
  'API10:2023': { name: 'Unsafe Consumption of APIs', cweIds: [] },
};

/** Returns the ids of the categories of a CWE id such as `CWE-89`, or `null` where it has none. */
export function getOwaspCategories(cwe: string | null) {
  const cweId = Number(cwe?.slice('CWE-'.length));
  const findCategoryId = (categories: Record<string, OwaspCategory>) =>
    Object.entries(categories).find(([, { cweIds }]) => cweIds.includes(cweId))?.[0] ?? null;
  return { owaspTop10: findCategoryId(OWASP_TOP_10), owaspApiTop10: findCategoryId(OWASP_API_TOP_10) };
}

/** Formats a category's id with its name, such as `A05:2025 Injection`. */
export const formatOwaspCategory = (id: string) => `${id} ${(OWASP_TOP_10[id] ?? OWASP_API_TOP_10[id])?.name}`;
