/*
 * Steps through the flow one event at a time, in either direction, and seeks. It is the inside of a
 * seekable cursor, whose header (flow/cursor.h) gives the contract of each function.
 */
#pragma once

#include "flow/seekable_merge.h"

struct hwt_stepper;

/* `selection` is borrowed. Destroy the stepper even if this fails. */
enum hwt_status hwt_stepper_create(struct hwt_flow *flow, const struct hwt_selection *selection,
				   const struct hwt_sink_ops *writer_ops, bool wants_absences,
				   struct hwt_stepper **handle, struct hwt_error *err);
void hwt_stepper_destroy(struct hwt_stepper *stepper);

/* Sets all of the event but its thread's number. */
enum hwt_status hwt_stepper_step(struct hwt_stepper *stepper, enum hwt_direction direction,
				 struct hwt_flow_event *event, struct hwt_error *err);

enum hwt_status hwt_stepper_seek(struct hwt_stepper *stepper, struct hwt_position position,
				 struct hwt_error *err);
enum hwt_status hwt_stepper_seek_time(struct hwt_stepper *stepper, uint64_t time,
				      struct hwt_error *err);
void hwt_stepper_seek_end(struct hwt_stepper *stepper);

enum hwt_status hwt_stepper_position(struct hwt_stepper *stepper, struct hwt_position *position,
				     struct hwt_error *err);
const struct hwt_totals *hwt_stepper_segment_start(const struct hwt_stepper *stepper);
