#include "flow/survey/survey.h"

void hwt_survey_fini(struct hwt_survey *survey)
{
	hwt_vec_each(thread, &survey->threads) {
		hwt_vec_fini(&thread->slices);
		hwt_vec_fini(&thread->gaps);
		hwt_vec_fini(&thread->checkpoints);
	}
	hwt_vec_fini(&survey->threads);
	hwt_threads_fini(&survey->numbers);
	hwt_arena_fini(&survey->reasons);
	hwt_arena_fini(&survey->returns);
}
