package store

import (
	"slices"
	"testing"
	"testing/synctest"
)

type parcel int

func (parcel) weight() int   { return 1 }
func (parcel) abandon(error) {}

func TestALaneSendsALoneItemAtOnceAndMergesWhatHasToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type trip struct {
			load []parcel
			end  chan struct{}
		}
		started := make(chan trip, 10)
		l := &lane[parcel]{send: func(load []parcel) []*call {
			end := make(chan struct{})
			started <- trip{load, end}
			<-end
			return nil
		}}
		arrive := func(parcels ...parcel) {
			for _, p := range parcels {
				if l.enqueue(p) {
					go l.lead()
				}
				synctest.Wait()
			}
		}
		wantTrip := func(want ...parcel) (end func()) {
			t.Helper()
			var got trip
			if len(started) > 0 {
				got = <-started
			}
			if !slices.Equal(got.load, want) {
				t.Fatalf("a trip took %v, want %v", got.load, want)
			}
			return func() {
				close(got.end)
				synctest.Wait()
			}
		}
		wantNoTrip := func() { t.Helper(); wantTrip() }

		arrive(1, 2, 3, 4, 5)
		endFirst, endSecond := wantTrip(1), wantTrip(2)
		wantNoTrip()
		endFirst()
		endThird := wantTrip(3, 4, 5)
		endSecond()

		// A full trip that stalls holds up nothing.
		arrive(6)
		wantTrip(6)()
		endThird()
		wantNoTrip()
	})
}
