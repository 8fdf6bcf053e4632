package share

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gitbaton/agents/spend"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// checkDealing requires that the shards share an offer's items evenly, and what is left of its cap.
func checkDealing(t rapid.TB, offer Offer) {
	var dealt []int
	caps := 0.0
	for index := 1; index <= offer.Shards; index++ {
		shard := offer.Shard(index)
		items := offer.ItemsOf(shard)
		if extra := len(items) - len(offer.Items)/offer.Shards; extra < 0 || extra > 1 {
			t.Fatalf("shard %s has %d of %d items", shard, len(items), len(offer.Items))
		}
		for _, item := range offer.Items {
			if offer.Gives(shard, item) != slices.Contains(items, item) {
				t.Fatalf("Gives and ItemsOf differ on item %d of shard %s", item, shard)
			}
		}
		dealt, caps = append(dealt, items...), caps+offer.CapOf(shard)
	}
	if slices.Sort(dealt); !slices.Equal(dealt, offer.Items) {
		t.Fatalf("%v was dealt as %v", offer.Items, dealt)
	}
	if left := max(offer.Cap-offer.Spent.Total(), 0); math.Abs(caps-left) > left*1e-9 {
		t.Fatalf("the shards may spend %g of %g", caps, left)
	}
}

func TestOfferDealsEachItemOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfNDistinct(rapid.IntRange(1, 200), 1, 60, rapid.ID).Draw(t, "items")
		slices.Sort(items)
		checkDealing(t, Offer{
			Shards: rapid.IntRange(1, 70).Draw(t, "shards"), Items: items,
			Spent: spend.Amount{Dollars: float64(rapid.IntRange(0, 20).Draw(t, "spent"))}, Terms: Terms{Cap: 10},
		})
	})
}

// FuzzOffer requires that an offer which passes its check can be dealt.
func FuzzOffer(f *testing.F) {
	const id = "20260102-each-0a"
	for _, rest := range []string{
		`"shards":2,"items":[1,2,5],"cap":10`, `"shards":0,"items":[1],"cap":10`, `"shards":2,"items":[],"cap":10`,
		`"shards":2,"items":[2,2],"cap":10`, `"shards":2,"items":[3,1],"cap":10`, `"shards":2,"items":[1,2,3,4],"cap":1e308`,
	} {
		f.Add(`{"format":1,"run":"` + id + `","fanOut":"2",` + rest + `}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		var offer Offer
		if decodeBody(gitops.Commit{Parents: []gitops.Hash{{1}}, Message: "Offer\n\n" + body}, &offer) == nil && offer.check(id) == nil {
			checkDealing(t, offer)
		}
	})
}

func TestParseShard(t *testing.T) {
	for text, want := range map[string]trail.Shard{
		"1/1": {Index: 1, Of: 1}, "3/8": {Index: 3, Of: 8}, "08/10": {Index: 8, Of: 10},
		"0/8": {}, "9/8": {}, "3": {}, "3/": {}, "/8": {}, "-1/8": {}, "1/2/3": {}, "1/1001": {}, "one/two": {},
	} {
		if got, err := trail.ParseShard(text); got != want || (err == nil) != (want.Of > 0) {
			t.Errorf("ParseShard(%q) = %v, %v", text, got, err)
		}
	}
}
