// What only a browser defines. The linter takes any other unknown name for a mistake.

export const { document, getComputedStyle, history, scrollBy, scrollTo } = globalThis;
export const { getSelection, requestAnimationFrame } = globalThis;
export const { DOMPoint, Image, IntersectionObserver, ResizeObserver, XMLSerializer } = globalThis;
