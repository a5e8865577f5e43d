// Where the reader is. It lies in the address's fragment, so that links, reloading and going back all work.

/** @returns {Place} */
export function here() {
  const given = new URLSearchParams(location.hash.slice(1));
  return {
    view: given.get('view') ?? 'services',
    project: given.get('project') ?? '',
    service: given.get('service') ?? '',
  };
}

/** @param {Place} place */
export function linkTo(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value !== ''))}`;
}

/**
 * @param {string} project
 * @param {string} service
 */
export function logsLink(project, service) {
  return linkTo({ view: 'logs', project, service });
}
