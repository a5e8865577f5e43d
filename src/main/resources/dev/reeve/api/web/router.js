// The current view, project and service are stored in the URL fragment, so that links, reloading and history work.

/** @returns {ViewParams} */
export function currentParams() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  return {
    view: fragment.get('view') ?? 'services',
    project: fragment.get('project') ?? '',
    service: fragment.get('service') ?? '',
  };
}

/** @param {ViewParams} params */
export function linkTo(params) {
  return `#${new URLSearchParams(Object.entries(params).filter(([, value]) => value !== ''))}`;
}

/**
 * @param {string} project
 * @param {string} service
 */
export function logsLink(project, service) {
  return linkTo({ view: 'logs', project, service });
}
