/* Address spaces, checked against a model that keeps every address. */
#include "sideband/space.h"
#include "tests/support/unit.h"

#define ADDRESSES 64
#define MAPPINGS 12
#define PAGE 8

struct model {
	const struct hwt_image *image[ADDRESSES];
	uint64_t offset[ADDRESSES];
};

static struct hwt_image images[2 * MAPPINGS];

/* Adds a mapping at each stamp from 1, and keeps the model as it was at each. */
static void fill(struct hwt_space *space, struct model *models, struct hwt_image *image,
		 bool maps_pages, uint64_t *seed)
{
	for (uint64_t stamp = 1; stamp <= MAPPINGS; stamp++, image++) {
		struct hwt_mapping mapping = { .start = random_below(seed, ADDRESSES),
					       .offset = random_below(seed, 1000),
					       .image = image };

		mapping.end = mapping.start + 1 +
			      random_below(seed, hwt_min(20, ADDRESSES - mapping.start));
		if (maps_pages) {
			mapping.start -= mapping.start % PAGE;
			mapping.end = mapping.start + PAGE;
		}
		assert_ok(hwt_space_add(space, mapping, stamp, err));
		models[stamp] = models[stamp - 1];
		for (uint64_t address = mapping.start; address < mapping.end; address++) {
			models[stamp].image[address] = image;
			models[stamp].offset[address] = mapping.offset + address - mapping.start;
		}
	}
	hwt_space_seal(space);
}

static void check_address(const struct hwt_space *space, const struct model *models, uint64_t stamp,
			  uint64_t address)
{
	uint64_t when = stamp;
	struct hwt_mapping found;

	while (when < MAPPINGS && !models[when].image[address])
		when++;
	assert_int_equal(hwt_view_find(hwt_space_view(space, stamp), address, &found),
			 models[when].image[address] != NULL);
	if (!models[when].image[address])
		return;
	assert_in_range(address, found.start, found.end - 1);
	assert_ptr_equal(found.image, models[when].image[address]);
	assert_int_equal(found.offset + address - found.start, models[when].offset[address]);

	/* The piece must hide nothing else that is mapped now, or that will be first. */
	for (uint64_t other = found.start; other < found.end; other++) {
		assert_ptr_equal(models[when].image[other], found.image);
		if (when > stamp)
			assert_null(models[when - 1].image[other]);
	}
}

TEST(a_forked_space_is_right_at_every_address_and_time)
{
	for (uint64_t seed = 1, round = 0; round < 100; round++) {
		struct hwt_space parent HWT_CLEANUP(hwt_space_fini) = { 0 };
		struct hwt_space child HWT_CLEANUP(hwt_space_fini) = { 0 };
		struct model parents[MAPPINGS + 1] = { 0 }, children[MAPPINGS + 1];

		fill(&parent, parents, images, false, &seed);
		child.parent = &parent;
		child.parent_mapping_count = random_below(&seed, MAPPINGS);
		children[0] = parents[child.parent_mapping_count];
		fill(&child, children, images + MAPPINGS, false, &seed);
		for (uint64_t i = 0; i < (uint64_t)(MAPPINGS + 1) * ADDRESSES; i++) {
			check_address(&parent, parents, i / ADDRESSES, i % ADDRESSES);
			check_address(&child, children, i / ADDRESSES, i % ADDRESSES);
		}
	}
}

TEST(so_is_a_space_of_whole_pages)
{
	for (uint64_t seed = 1, round = 0; round < 100; round++) {
		struct hwt_space space HWT_CLEANUP(hwt_space_fini) = { 0 };
		struct model models[MAPPINGS + 1] = { 0 };

		fill(&space, models, images, true, &seed);
		assert_true(space.is_tiled);
		for (uint64_t stamp = 0; stamp <= MAPPINGS; stamp++) {
			for (uint64_t address = 0; address < ADDRESSES; address++)
				check_address(&space, models, stamp, address);
		}
	}
}
