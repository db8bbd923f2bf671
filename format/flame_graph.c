/*
 * Each frame is a nested <svg>, placed in percent of the width. As an image, the graph is laid out
 * for WIDTH and scales as a whole. Where its script runs, the text keeps its size, and each label
 * is fitted to its frame again after a zoom or a change of the window.
 */
#include "base/numbers.h"
#include "base/text.h"
#include "base/utf8.h"
#include "format/exports.h"

#define WIDTH 1200
#define LETTER 7.25 /* the width of one, in the font of the labels */
#define PADDING 4
#define ELLIPSIS "\u2026"
#define ROW 18
#define TOP 52
#define BOTTOM 28
#define NARROWEST 20000 /* a frame of less than this part of the whole is left out */

// clang-format off
static const char style[] =
	"<style>text{font:12px monospace;fill:#222}#heading{font:bold 15px sans-serif}"
	"#frames>svg,#find,#reset{cursor:pointer}#frames rect{stroke:#fff;stroke-width:.5}"
	"#frames>svg:hover rect{stroke:#000;stroke-width:2}.found rect{fill:#c77dff}"
	".outer{opacity:.5}.hidden{display:none}</style>\n";

static const char script[] =
	"const byId = id => document.getElementById(id);\n"
	"const root = document.documentElement, height = root.viewBox.baseVal.height;\n"
	"const frames = [...byId('frames').children].map(node => ({node,\n"
	"  name: node.firstChild.textContent.replace(/ \\([^(]*$/, ''), y: +node.getAttribute('y'),\n"
	"  start: +node.dataset.start, end: +node.dataset.start + +node.dataset.weight}));\n"
	"let zoomed = frames[0];\n"
	"function fit(name, width) {\n"
	"  const letters = [...name], room = Math.floor((width - 2 * padding) / letter);\n"
	"  if (letters.length <= room) return name;\n"
	"  return room < 3 ? '' : letters.slice(0, room - 1).join('') + '" ELLIPSIS "';\n"
	"}\n"
	"function zoom(to) {\n"
	"  const width = root.getBoundingClientRect().width;\n"
	"  root.setAttribute('viewBox', `0 0 ${width} ${height}`);\n"
	"  zoomed = to;\n"
	"  const percent = n => 100 * n / (to.end - to.start) + '%';\n"
	"  for (const f of frames) {\n"
	"    const start = Math.max(f.start, to.start), end = Math.min(f.end, to.end);\n"
	"    f.node.classList.toggle('hidden', start >= end);\n"
	"    f.node.classList.toggle('outer', f.y > to.y);\n"
	"    f.node.setAttribute('x', percent(start - to.start));\n"
	"    f.node.setAttribute('width', percent(Math.max(end - start, 0)));\n"
	"    f.node.lastChild.textContent = fit(f.name, width * (end - start) / (to.end - to.start));\n"
	"  }\n"
	"  byId('reset').classList.toggle('hidden', to === frames[0]);\n"
	"}\n"
	"function search(text) {\n"
	"  let covered = 0, sum = 0;\n"
	"  for (const f of frames) {\n"
	"    const found = !!text && f.name.toLowerCase().includes(text.toLowerCase());\n"
	"    f.node.classList.toggle('found', found);\n"
	"    if (found && f.start >= covered) { sum += f.end - f.start; covered = f.end; }\n"
	"  }\n"
	"  byId('find').textContent =\n"
	"    text ? `${text}: ${(100 * sum / frames[0].end).toFixed(2)}%` : 'Search (/)';\n"
	"}\n"
	"const ask = () => search(prompt('Highlight the functions whose names hold:'));\n"
	"for (const f of frames) {\n"
	"  f.node.onclick = () => zoom(f);\n"
	"  f.node.onmouseover = () => byId('details').textContent = f.node.firstChild.textContent;\n"
	"}\n"
	"byId('find').onclick = ask;\n"
	"byId('reset').onclick = () => zoom(frames[0]);\n"
	"onkeydown = e => {\n"
	"  if (e.key === '/') { e.preventDefault(); ask(); }\n"
	"  if (e.key === 'Escape') { search(''); zoom(frames[0]); }\n"
	"};\n"
	"onresize = () => zoom(zoomed);\n"
	"root.setAttribute('height', height);\n"
	"zoom(zoomed);\n";
// clang-format on

struct painter {
	const struct hwt_call_tree *tree;
	bool by_time;
	uint64_t total;
	unsigned rows;
	struct hwt_output *out;
};

static void put_xml(struct hwt_buffer *out, const char *name)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_name(&safe, name);
	for (struct hwt_cursor rest = hwt_cursor_of(&safe); hwt_cursor_left(&rest);) {
		/* XML has no way to spell U+FFFE and U+FFFF. */
		bool is_barred = hwt_text_take(&rest, "\xef\xbf\xbe") ||
				 hwt_text_take(&rest, "\xef\xbf\xbf");
		uint8_t c = is_barred ? '?' : hwt_cursor_u8(&rest);

		if (strchr("<>&\"'", c))
			hwt_buffer_printf(out, "&#%d;", c);
		else
			hwt_buffer_u8(out, c);
	}
	out->failed |= safe.failed;
}

/* The same rule as the script's fit(). */
static void put_label(struct hwt_buffer *out, const char *name, double width)
{
	struct hwt_buffer label HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t room = width > 2 * PADDING ? (size_t)((width - 2 * PADDING) / LETTER) : 0;
	size_t letters = 0, kept = 0;

	hwt_buffer_name(&label, name);
	for (size_t at = 0; at < label.size; at += hwt_utf8_length(label.bytes + at)) {
		if (++letters == room)
			kept = at;
	}
	if (letters > room) {
		label.size = room < 3 ? 0 : kept;
		hwt_buffer_text(&label, label.size ? ELLIPSIS : "");
	}
	put_xml(out, hwt_buffer_string(&label));
	out->failed |= label.failed;
}

static bool is_shown(const struct painter *p, const struct hwt_node *node)
{
	return node->weight > p->total / NARROWEST;
}

/* The program's own code is warm, libraries are green, and the kernel is blue. */
static void put_colour(struct hwt_buffer *out, const struct hwt_function *function,
		       const char *name)
{
	const struct hwt_image *image = function ? function->image : NULL;
	uint64_t hash = hwt_hash_bytes(name, strlen(name));
	unsigned hue = !image || image->kind == HWT_IMAGE_KERNEL ? 190
		       : strstr(image->path, ".so")		 ? 70
								 : 10;

	hwt_buffer_printf(out, "hsl(%u,%u%%,%u%%)", hue + (unsigned)(hash % 36), image ? 75 : 0,
			  64 + (unsigned)(hash / 36 % 12));
}

static enum hwt_status paint(const struct painter *p, const struct hwt_node *node, uint64_t start,
			     struct hwt_error *err)
{
	struct hwt_buffer *out = &p->out->pending;
	const char *name = node->function ? hwt_function_label(node->function) : "all";
	uint64_t weight = node->weight;
	double scale = 100 / (double)hwt_max(p->total, 1);

	hwt_buffer_printf(
		out,
		"<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" data-start=\"%" PRIu64
		"\" data-weight=\"%" PRIu64 "\"><title>",
		(double)start * scale, TOP + ROW * (p->rows - 1 - node->depth),
		(double)weight * scale, ROW, start, weight);
	put_xml(out, name);
	hwt_buffer_printf(out,
			  " (%s%s, %.2f%%)</title><rect width=\"100%%\" height=\"100%%\" fill=\"",
			  (p->by_time ? hwt_duration : hwt_group_digits)(weight).text,
			  p->by_time ? "" : " instructions", (double)weight * scale);
	put_colour(out, node->function, name);
	hwt_buffer_printf(out, "\"/><text x=\"%d\" y=\"13\">", PADDING);
	put_label(out, name, (double)weight * scale / 100 * WIDTH);
	hwt_buffer_text(out, "</text></svg>\n");
	HWT_TRY(hwt_output_spill(p->out, err));
	hwt_tree_each_child(child, p->tree, node) {
		if (is_shown(p, child))
			HWT_TRY(paint(p, child, start, err));
		start += child->weight;
	}
	return HWT_OK;
}

enum hwt_status hwt_export_flame_graph(const struct hwt_export_data *data, struct hwt_output *out,
				       struct hwt_error *err)
{
	const struct hwt_call_tree *tree = data->tree;
	bool by_time = data->options.weight == HWT_WEIGHT_TIME;
	const struct hwt_node *root = tree->nodes.items;
	struct painter p = { tree, by_time, root->weight, 1, out };

	hwt_vec_each(node, &tree->nodes) {
		if (is_shown(&p, node))
			p.rows = (unsigned)hwt_max(p.rows, node->depth + 1);
	}

	unsigned height = TOP + ROW * p.rows + BOTTOM;
	hwt_buffer_printf(&out->pending,
			  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" viewBox=\"0 0 "
			  "%d %u\">\n%s"
			  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
			  "<text id=\"heading\" x=\"50%%\" y=\"22\" text-anchor=\"middle\">",
			  WIDTH, height, style);
	hwt_buffer_printf(&out->pending, "%s by call stack%s",
			  by_time ? "Running time" : "Instructions",
			  data->is_emulated ? " (emulated trace)" : "");
	hwt_buffer_printf(
		&out->pending,
		"</text>\n<text id=\"reset\" class=\"hidden\" x=\"4\" y=\"42\">Zoom out "
		"(Esc)</text>\n"
		"<text id=\"find\" x=\"99.5%%\" y=\"42\" text-anchor=\"end\">Search (/)</text>\n"
		"<text id=\"details\" x=\"4\" y=\"%u\">Click a frame to zoom in</text>\n<g "
		"id=\"frames\">\n",
		height - 9);
	HWT_TRY(paint(&p, root, 0, err));
	hwt_buffer_printf(&out->pending,
			  "</g>\n<script><![CDATA[\nconst padding = %d, letter = "
			  "%g;\n%s]]></script>\n</svg>\n",
			  PADDING, LETTER, script);
	return HWT_OK;
}
