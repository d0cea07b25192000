from tests.stored.work import no_drawing as no_drawing
